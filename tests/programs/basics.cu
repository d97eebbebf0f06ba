// What most programs use of the runtime and the language. It is also built with other compilers and options.
#include "cases.h"

__global__ void add(const float *a, const float *b, float *sum, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) sum[i] = a[i] + b[i];
}

CASE(vector_add) {
    const int n = 10007;
    Device<float> a(tabulate<float>(n, [](unsigned i) { return i * 0.5f; })), b(tabulate<float>(n, scramble)), sum(n);
    add<<<(n + 255) / 256, 256>>>(a, b, sum, n);
    show_digest("sum", sum.read());
}

__constant__ int factors[4];
__device__ int total = 100;
__device__ int *where = &total;
__managed__ int launches;

__global__ void accumulate() {
    atomicAdd(where, factors[threadIdx.x % 4]);
    if (threadIdx.x == 0) launches++;
}

CASE(symbols) {
    int values[4] = {1, 20, 300, 4000}, result;
    CHECK(cudaMemcpyToSymbol(factors, values, sizeof values));
    accumulate<<<1, 10>>>();
    accumulate<<<1, 3>>>();
    finish();
    CHECK(cudaMemcpyFromSymbol(&result, total, sizeof result));
    printf("total %d after %d launches\n", result, launches);
}

struct Mixed {
    char tag;
    double scale;
    short offsets[3];
    int *out;
};

template <class T> __device__ __noinline__ T combine(T value, const Mixed &with) {
    return T(value * with.scale) + with.offsets[value % 3] + with.tag;
}

__global__ void by_value(bool negate, Mixed mixed) {
    int value = combine<int>(threadIdx.x, mixed);
    mixed.out[threadIdx.x] = negate ? -value : value;
}

CASE(struct_argument) {
    Device<int> out(8);
    by_value<<<1, 8>>>(true, Mixed{'a', 2.5, {-1, 10, 1000}, out});
    show("values", out.read());
}

__global__ void block_sums(const int *in, int *out, int n) {
    extern __shared__ int partial[];
    int t = threadIdx.y * blockDim.x + threadIdx.x, size = blockDim.x * blockDim.y, i = blockIdx.x * size + t;
    int value = i < n ? in[i] : 0;
    for (int offset = 16; offset > 0; offset /= 2) value += __shfl_down_sync(~0u, value, offset);
    if (t % 32 == 0) partial[t / 32] = value;
    if (t >= 32 && t % 32 != 0) return;
    __syncthreads();
    if (t != 0) return;
    for (int warp = 1; warp < size / 32; warp++) value += partial[warp];
    out[blockIdx.x] = value;
}

CASE(shuffles_and_shared_memory) {
    Device<int> in(tabulate<int>(1000, [](unsigned i) { return scramble(i) % 100; })), out(8);
    block_sums<<<8, dim3(16, 8), 4 * sizeof(int)>>>(in, out, 1000);
    show("sums", out.read());
}

__global__ void sort_locally(const int *in, int *out, int n) {
    int keys[16];
    for (int i = 0; i < n; i++) {
        int key = in[threadIdx.x * n + i], j = i;
        for (; j > 0 && keys[j - 1] > key; j--) keys[j] = keys[j - 1];
        keys[j] = key;
    }
    switch (threadIdx.x % 4) {
    case 0: out[threadIdx.x] = keys[0]; break;
    case 1: out[threadIdx.x] = keys[n / 2]; break;
    case 2: out[threadIdx.x] = keys[n - 1]; break;
    default: out[threadIdx.x] = keys[n - 1] - keys[0];
    }
}

CASE(local_arrays) {
    Device<int> in(tabulate<int>(40 * 13, [](unsigned i) { return scramble(i) % 1000; })), out(40);
    sort_locally<<<1, 40>>>(in, out, 13);
    show("picks", out.read());
}

__global__ void append_digit(int *values, int digit) { values[threadIdx.x] = values[threadIdx.x] * 10 + digit; }

CASE(streams_and_events) {
    int *pinned, *managed;
    CHECK(cudaMallocHost(&pinned, 4 * sizeof(int)));
    CHECK(cudaMallocManaged(&managed, 4 * sizeof(int)));
    for (int i = 0; i < 4; i++) managed[i] = i;
    cudaStream_t streams[2];
    cudaEvent_t done;
    for (auto &stream : streams) CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    CHECK(cudaEventCreate(&done));
    for (int digit = 1; digit <= 6; digit++) {
        CHECK(cudaStreamWaitEvent(streams[digit % 2], done));
        append_digit<<<1, 4, 0, streams[digit % 2]>>>(managed, digit);
        CHECK(cudaEventRecord(done, streams[digit % 2]));
    }
    CHECK(cudaMemcpyAsync(pinned, managed, 4 * sizeof(int), cudaMemcpyDefault, streams[0]));
    CHECK(cudaStreamSynchronize(streams[0]));
    show("digits", std::vector<int>(pinned, pinned + 4));
}

CASE(device_reset) {
    for (int round = 0; round < 2; round++) {
        case_vector_add();
        CHECK(cudaDeviceReset());
    }
}

// Bug: exit handlers that call CUDA, and work still queued at exit, crashed in teardown.
CASE(exit_with_work_queued) {
    static int *values;
    CHECK(cudaMalloc(&values, 1024 * sizeof(int)));
    atexit([] { cudaFree(values); });
    for (int i = 0; i < 100; i++) append_digit<<<1, 1024>>>(values, 1);
    printf("launched: %d\n", cudaGetLastError());
}
