// Times features through cudart at two sizes. Each line is a name, the smaller size, and the seconds for each size.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thrust/execution_policy.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <vector>

constexpr int GROWTH = 10, MOST = 10000000;

static void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    fprintf(stderr, "%s\n", cudaGetErrorString(status));
    exit(1);
}

// `prepare(size)` gives the work to time.
template <class Prepare> void measure(const char *name, int size, Prepare prepare) {
    double best[2] = {1e9, 1e9};
    for (int large = 0; large < 2; large++) {
        auto work = prepare(large ? GROWTH * size : size);
        for (int round = 0; round < 6; round++) {
            auto start = std::chrono::steady_clock::now();
            work();
            check(cudaDeviceSynchronize());
            check(cudaGetLastError());
            std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
            best[large] = std::min(best[large], taken.count());
        }
    }
    fprintf(stderr, "%s\t%d\t%g\t%g\n", name, size, best[0], best[1]);
}

__global__ void scramble(unsigned *data) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    data[i] = i * 0x9e3779b1 ^ i >> 7;
}

__global__ void print() { printf("thread %d of block %d\n", threadIdx.x, blockIdx.x); }

int main() {
    unsigned *data;
    cudaStream_t stream;
    check(cudaMalloc(&data, MOST * sizeof *data));
    check(cudaStreamCreate(&stream));
    std::vector<unsigned> pageable(MOST, 1);

    measure("Thrust sort, keys", 1000000, [&](int n) {
        return [=] {
            scramble<<<n / 250, 250>>>(data);
            thrust::sort(thrust::device, data, data + n);
        };
    });
    measure("Thrust scan, words", 1000000,
            [&](int n) { return [=] { thrust::inclusive_scan(thrust::device, data, data + n, data); }; });
    measure("`printf`, lines", 3200, [](int n) { return [=] { print<<<n / 64, 64>>>(); }; });
    measure("Graph replay, nodes", 500, [&](int n) {
        cudaGraph_t graph;
        cudaGraphExec_t executable;
        check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        for (int node = 0; node < n; node++) scramble<<<1, 250, 0, stream>>>(data);
        check(cudaStreamEndCapture(stream, &graph));
        check(cudaGraphInstantiate(&executable, graph));
        return [=] { check(cudaGraphLaunch(executable, stream)); };
    });
    measure("Pool allocation and release, blocks", 500, [&](int n) {
        return [=] {
            std::vector<void *> blocks(n);
            for (int i = 0; i < n; i++) check(cudaMallocAsync(&blocks[i], 256 << i % 8, stream));
            for (void *block : blocks) check(cudaFreeAsync(block, stream));
        };
    });
    measure("Pageable copy there and back, words", 1000000, [&](int n) {
        return [&, n] {
            check(cudaMemcpyAsync(data, pageable.data(), n * sizeof *data, cudaMemcpyHostToDevice, stream));
            check(cudaMemcpyAsync(pageable.data(), data, n * sizeof *data, cudaMemcpyDeviceToHost, stream));
        };
    });
}
