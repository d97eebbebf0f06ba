// An ordinary CUDA program: draws the Mandelbrot set, measures its area, and checks both against the host.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

const int WIDTH = 1248, HEIGHT = 832, LIMIT = 200;

#define CHECK(call)                                                         \
    if (cudaError_t status = (call)) {                                      \
        fprintf(stderr, "%s: %s\n", #call, cudaGetErrorString(status));     \
        exit(1);                                                            \
    }

__host__ __device__ int escape_time(int x, int y) {
    float cr = fmaf(x, 3.0f / WIDTH, -2.2f), ci = fmaf(y, 2.4f / HEIGHT, -1.2f), zr = 0, zi = 0;
    int steps = 0;
    for (; steps < LIMIT && fmaf(zr, zr, zi * zi) < 4; steps++) {
        float next = fmaf(zr, zr, fmaf(-zi, zi, cr));
        zi = fmaf(2 * zr, zi, ci);
        zr = next;
    }
    return steps;
}

__global__ void draw(int *image, int *inside) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int steps = image[y * WIDTH + x] = escape_time(x, y);
    unsigned lanes_inside = __ballot_sync(~0u, steps == LIMIT);
    if (threadIdx.x == 0) atomicAdd(inside, __popc(lanes_inside));
}

int main() {
    cudaDeviceProp device;
    CHECK(cudaGetDeviceProperties(&device, 0));

    std::vector<int> image(WIDTH * HEIGHT);
    int *device_image, *inside;
    CHECK(cudaMalloc(&device_image, image.size() * sizeof(int)));
    CHECK(cudaMallocManaged(&inside, sizeof(int)));
    *inside = 0;
    draw<<<dim3(WIDTH / 32, HEIGHT / 8), dim3(32, 8)>>>(device_image, inside);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(image.data(), device_image, image.size() * sizeof(int), cudaMemcpyDeviceToHost));

    for (int y = 32; y < HEIGHT; y += 32) {
        for (int x = 0; x < WIDTH; x += 16) putchar("  .,:-=+*#@"[int(10 * log(image[y * WIDTH + x] + 1) / log(LIMIT + 0.5))]);
        putchar('\n');
    }
    int wrong = 0, expected_inside = 0;
    for (int i = 0; i < WIDTH * HEIGHT; i++) {
        int steps = escape_time(i % WIDTH, i / WIDTH);
        wrong += image[i] != steps;
        expected_inside += steps == LIMIT;
    }
    printf("Device: %s\n", device.name);
    printf("Area of the set: %.4f (the host finds %.4f)\n", *inside * 7.2 / image.size(), expected_inside * 7.2 / image.size());
    printf("%d of %zu pixels differ from the host's\n", wrong, image.size());
    return wrong != 0 || *inside != expected_inside;
}
