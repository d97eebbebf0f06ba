extern "C" __global__ void mandelbrot(int *out, int width, int height, int limit) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    float cr = x * (1.0f / 128) - 2, ci = y * (1.0f / 128) - 1, zr = 0, zi = 0;
    int steps = 0;
    while (steps < limit && fmaf(zr, zr, zi * zi) < 4) {
        float next = fmaf(zr, zr, fmaf(-zi, zi, cr));
        zi = fmaf(2 * zr, zi, ci);
        zr = next;
        steps++;
    }
    out[y * width + x] = steps;
}
