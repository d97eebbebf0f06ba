// Access patterns that a vectorising back end treats specially, at sizes that leave partial rows.
#include "cases.h"

static unsigned checksum(const std::vector<unsigned> &values) {
    unsigned sum = 0;
    for (unsigned value : values) sum = scramble(sum ^ value);
    return sum;
}

// Runs `kernel(in, out, n)` for each block shape and size, on a grid that covers `n` threads.
static void each_shape(void (*kernel)(const unsigned *, unsigned *, int), std::vector<dim3> blocks) {
    std::vector<unsigned> sums;
    for (dim3 block : blocks)
        for (int n : {1, 45, 300, 1024}) {
            Device<unsigned> in(tabulate<unsigned>(16384, scramble)), out(16384);
            int threads = block.x * block.y * block.z;
            kernel<<<(n + threads - 1) / threads, block>>>(in, out, n);
            sums.push_back(checksum(out.read()));
        }
    show("checksums", sums);
}

static __device__ int thread_in_block() { return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x; }
static __device__ int thread_in_grid() { return blockIdx.x * blockDim.x * blockDim.y * blockDim.z + thread_in_block(); }

__global__ void neighbours(const unsigned *in, unsigned *out, int n) {
    int i = thread_in_grid();
    if (i >= n) return;
    out[i] = in[max(i - 2, 0)] + 3 * in[min(i + 5, n - 1)] + 5 * in[i / 7 * 9 + i % 7] + 7 * in[n - 1 - i] + in[i % n / 3];
}
CASE(clamped_and_divided) { each_shape(neighbours, {128, 100, {20, 3}, {1, 24, 2}}); }

__global__ void fields(const unsigned *in, unsigned *out, int n) {
    int i = thread_in_grid();
    if (i >= n) return;
    uint4 whole = ((const uint4 *)in)[i];
    uchar4 bytes = ((const uchar4 *)in)[i];
    ((uint2 *)out)[i] = {whole.x + in[3 * i + 2], whole.w ^ in[2 * i]};
    if (bytes.y & 1) ((ushort2 *)(out + 4096))[i] = {bytes.x, bytes.w};
    out[8192 + 3 * i] = in[7 * i];
}
CASE(interleaved) { each_shape(fields, {64, 48, {8, 4}}); }

// The compiler peels a different number of rounds off this loop in each lane.
__global__ void warp_rows(const unsigned *in, unsigned *out, int n) {
    int row = threadIdx.x / 32;
    if (blockIdx.x > 0) return;
    unsigned sum = 0;
    for (int i = threadIdx.x % 32; i < n; i += 32) out[row * n + i] = sum += in[row * n + i] * in[i];
    for (int offset = 16; offset > 0; offset /= 2) sum += __shfl_down_sync(~0u, sum, offset);
    if (threadIdx.x % 32 == 0) out[16000 + row] = sum;
}
CASE(unrolled_remainders) { each_shape(warp_rows, {32, 128}); }

__global__ void butterflies(const unsigned *in, unsigned *out, int n) {
    __shared__ unsigned keys[128];
    unsigned t = threadIdx.x;
    keys[t] = in[thread_in_grid()] % n;
#pragma unroll
    for (unsigned distance : {1, 6, 16, 37, 64}) {
        __syncthreads();
        unsigned theirs = keys[t ^ distance];
        __syncthreads();
        if (theirs % 3 || (t & distance)) keys[t ^ distance] = theirs * 5 + t;
    }
    __syncthreads();
    out[thread_in_grid()] = keys[t];
}
CASE(butterfly) { each_shape(butterflies, {128}); }

// More accesses than get code of their own.
__global__ void many(const unsigned *in, unsigned *out, int n) {
    int i = thread_in_grid();
    unsigned table[16], key = in[i];
#pragma unroll
    for (int k = 0; k < 16; k++) table[k] = key * k;
#pragma unroll
    for (int k = 0; k < 48; k++) {
        if (key % 5) key = in[key % n] + table[key % 16] + in[i + k];
        if (key % 3 == 0) table[k % 16 ^ (key & 1)] = out[k % 8 * 2048 + i] = key;
        key += k;
    }
}
CASE(outlined) { each_shape(many, {96}); }

__global__ void chain(const unsigned *in, unsigned *out, int n) {
    volatile unsigned *cells = out;
    int t = threadIdx.x;
    if (blockIdx.x > 0 || t >= n) return;
    unsigned before = 1;
    if (t > 0)
        while ((before = cells[t - 1]) == 0) {}
    cells[t] = (before * 3 + in[t]) | 1;
}
CASE(wait_for_neighbour) { each_shape(chain, {64}); }
