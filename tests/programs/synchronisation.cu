// Cooperative groups, libcu++ atomics and barriers, asynchronous copies and special registers.
#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_pipeline.h>

#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda/semaphore>

#include "cases.h"

namespace cg = cooperative_groups;

static std::vector<int> digits(size_t count) {
    return tabulate<int>(count, [](unsigned i) { return scramble(i) % 10; });
}

template <int SIZE> __global__ void tiles(const int *in, int *out) {
    auto block = cg::this_thread_block();
    auto tile = cg::tiled_partition<SIZE>(block);
    int t = block.thread_rank(), value = in[t];
    out[t] = cg::reduce(tile, value, cg::plus<int>()) * 100000 + cg::inclusive_scan(tile, value) * 100 +
             tile.shfl(value, 3) * 10 + tile.any(value == 7);
}

template <int SIZE> void run_tiles() {
    Device<int> in(digits(128)), out(128);
    tiles<SIZE><<<1, dim3(16, 8)>>>(in, out);
    show("values", out.read());
}

CASE(tiles_of_8) { run_tiles<8>(); }
CASE(tiles_of_32) { run_tiles<32>(); }
CASE(tiles_of_64) { run_tiles<64>(); }

__global__ void partitions(const int *in, int *out, int *counter) {
    auto warp = cg::tiled_partition<32>(cg::this_thread_block());
    int value = in[threadIdx.x];
    auto same = cg::labeled_partition(warp, value);
    auto parity = cg::binary_partition(warp, value % 2);
    out[threadIdx.x] = same.size() * 100000 + same.thread_rank() * 1000 + cg::reduce(parity, value, cg::plus<int>());
    if (value > 4) {
        auto active = cg::coalesced_threads();
        if (active.thread_rank() == 0) atomicAdd(counter, active.size());
    }
}

CASE(dynamic_partitions) {
    Device<int> in(digits(64)), out(64), counter(1);
    partitions<<<1, 64>>>(in, out, counter);
    show("values", out.read());
    show("above four", counter.read());
}

__global__ void diffuse(int *a, int *b, int n, int steps) {
    auto grid = cg::this_grid();
    for (int step = 0; step < steps; step++) {
        for (int i = grid.thread_rank(); i < n; i += grid.size()) b[i] = (a[n - 1 - i] * 3 + a[(i + 777) % n]) % 1009;
        grid.sync();
        int *was = a;
        a = b;
        b = was;
    }
}

CASE(grid_sync) {
    int supported, processors, per_processor, n = 5000, steps = 10;
    CHECK(cudaDeviceGetAttribute(&supported, cudaDevAttrCooperativeLaunch, 0));
    CHECK(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
    CHECK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_processor, diffuse, 128, 0));
    Device<int> a(digits(n)), b(n);
    void *arguments[] = {&a.pointer, &b.pointer, &n, &steps};
    printf("supported %d\n", supported);
    CHECK(cudaLaunchCooperativeKernel((void *)diffuse, processors * per_processor, 128, arguments));
    show_digest("values", a.read());
    printf("too many blocks: %d\n", cudaLaunchCooperativeKernel((void *)diffuse, 1 << 20, 128, arguments));
}

struct Totals {
    int sum, largest;
    unsigned long long bits;
    float halves;
    double quarters;
    unsigned short narrow;
    unsigned char narrower;
};

template <class T> using DeviceAtomic = cuda::atomic_ref<T, cuda::thread_scope_device>;

__global__ void atomics(Totals *totals) {
    __shared__ int block_sum;
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (threadIdx.x == 0) block_sum = 0;
    __syncthreads();
    cuda::atomic_ref<int, cuda::thread_scope_block>(block_sum).fetch_add(i, cuda::memory_order_relaxed);
    __syncthreads();
    if (threadIdx.x == 0) cuda::atomic_ref<int>(totals->sum) += block_sum;
    DeviceAtomic<int> largest(totals->largest);
    int seen = largest.load(cuda::memory_order_acquire), mine = scramble(i) % 100000;
    while (seen < mine && !largest.compare_exchange_weak(seen, mine, cuda::memory_order_acq_rel)) {}
    DeviceAtomic<unsigned long long>(totals->bits).fetch_xor(scramble(i) * 0x100000001ull, cuda::memory_order_release);
    DeviceAtomic<float>(totals->halves).fetch_add(0.5f);
    DeviceAtomic<double>(totals->quarters).fetch_sub(0.25);
    DeviceAtomic<unsigned short>(totals->narrow).fetch_add(100);
    DeviceAtomic<unsigned char>(totals->narrower).fetch_add(3);
}

CASE(libcu_atomics) {
    Device<Totals> totals(1);
    atomics<<<10, 100>>>(totals);
    Totals t = totals.read()[0];
    printf("%d %d %llx %g %g %d %d\n", t.sum, t.largest, t.bits, t.halves, t.quarters, t.narrow, t.narrower);
}

__global__ void last_block_sums(const int *in, volatile int *partial, unsigned *finished, int *total) {
    __shared__ bool last;
    if (threadIdx.x == 0) {
        partial[blockIdx.x] = in[blockIdx.x] * 2;
        __threadfence();
        last = atomicInc(finished, gridDim.x) == gridDim.x - 1;
    }
    __syncthreads();
    if (last)
        for (unsigned i = threadIdx.x; i < gridDim.x; i += blockDim.x) atomicAdd(total, partial[i]);
}

CASE(threadfence_reduction) {
    Device<int> in(digits(500)), partial(500), total(1);
    Device<unsigned> finished(1);
    last_block_sums<<<500, 64>>>(in, partial, finished, total);
    show("total", total.read());
}

__device__ cuda::binary_semaphore<cuda::thread_scope_device> lock(1);

__global__ void locked(int *counter) {
    lock.acquire();
    *counter += threadIdx.x;
    lock.release();
}

CASE(semaphore) {
    Device<int> counter(1);
    locked<<<3, 48>>>(counter);
    show("counter", counter.read());
}

#pragma nv_diag_suppress static_var_with_dynamic_init
using BlockBarrier = cuda::barrier<cuda::thread_scope_block>;

__global__ void split_barrier(int *values) {
    __shared__ BlockBarrier barrier;
    __shared__ int ring[96];
    int t = threadIdx.x, value = values[t];
    if (t == 0) init(&barrier, blockDim.x);
    __syncthreads();
    for (int round = 0; round < 4; round++) {
        ring[t] = value;
        auto token = barrier.arrive();
        value *= 3;
        barrier.wait(std::move(token));
        value += ring[(t + 41) % 96];
        barrier.arrive_and_wait();
    }
    values[t] = value;
}

CASE(libcu_barrier) {
    Device<int> values(digits(96));
    split_barrier<<<1, 96>>>(values);
    show("values", values.read());
}

__global__ void async_with_barrier(const int *in, int *out) {
    __shared__ BlockBarrier barrier;
    __shared__ alignas(16) int staged[256];
    auto block = cg::this_thread_block();
    if (threadIdx.x == 0) init(&barrier, blockDim.x);
    block.sync();
    cuda::memcpy_async(block, staged, in, cuda::aligned_size_t<16>(sizeof staged), barrier);
    barrier.arrive_and_wait();
    out[threadIdx.x] = staged[255 - threadIdx.x * 3];
}

__global__ void async_with_group(const int *in, int *out) {
    __shared__ alignas(16) int staged[256];
    auto block = cg::this_thread_block();
    cg::memcpy_async(block, staged, in, sizeof staged);
    cg::wait(block);
    out[threadIdx.x] = staged[255 - threadIdx.x * 3];
}

__global__ void async_with_pipeline(const int *in, int *out) {
    __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
    __shared__ alignas(16) int staged[2][64];
    auto block = cg::this_thread_block();
    auto pipeline = cuda::make_pipeline(block, &state);
    for (int used = 0, fetched = 0; used < 4; used++) {
        for (; fetched < 4 && fetched < used + 2; fetched++) {
            pipeline.producer_acquire();
            cuda::memcpy_async(block, staged[fetched % 2], in + fetched * 64, sizeof staged[0], pipeline);
            pipeline.producer_commit();
        }
        pipeline.consumer_wait();
        out[threadIdx.x] = out[threadIdx.x] * 10 + staged[used % 2][63 - threadIdx.x];
        pipeline.consumer_release();
    }
}

// 16 bytes at a time: whole, with a zero-filled tail, and with a source size chosen at run time.
__global__ void async_by_hand(const int *in, int *out) {
    __shared__ int4 staged[3][64];
    int t = threadIdx.x;
    staged[1][t] = staged[2][t] = make_int4(-1, -1, -1, -1);
    __pipeline_memcpy_async(&staged[0][t], in + t * 4, 16);
    __pipeline_commit();
    __pipeline_memcpy_async(&staged[1][t], in + t * 4, 16, 8);
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(
                     unsigned(__cvta_generic_to_shared(&staged[2][t]))),
                 "l"(in + t * 4), "r"(t % 17)
                 : "memory");
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
    for (auto &row : staged) out[t] = out[t] * 100 + row[63 - t].x + row[63 - t].y + row[63 - t].z + row[63 - t].w;
}

static void run_copy(void (*kernel)(const int *, int *)) {
    Device<int> in(digits(256)), out(64);
    kernel<<<1, 64>>>(in, out);
    show("values", out.read());
}

CASE(memcpy_async_barrier) { run_copy(async_with_barrier); }
CASE(memcpy_async_group) { run_copy(async_with_group); }
CASE(memcpy_async_pipeline) { run_copy(async_with_pipeline); }
CASE(cp_async_16) { run_copy(async_by_hand); }

#define READ(type, constraint, name)                             \
    [] {                                                         \
        type value;                                              \
        asm volatile("mov." name ";" : "=" constraint(value));   \
        return value;                                            \
    }()
#define READ32(name) READ(unsigned, "r", "u32 %0, %%" name)
#define READ64(name) READ(unsigned long long, "l", "u64 %0, %%" name)

// Each loop ends only if its clock advances.
__global__ void wait_on_clocks(int *advanced) {
    long long start = clock64();
    while (clock64() - start < 10000) {}
    unsigned narrow = clock();
    while (unsigned(clock()) - narrow < 10000) {}
    unsigned long long time = READ64("globaltimer");
    while (READ64("globaltimer") - time < 100000) __nanosleep(1000);
    atomicAdd(advanced, clock64() - start >= 20000);
}

CASE(clocks) {
    Device<int> advanced(1);
    wait_on_clocks<<<2, 40>>>(advanced);
    show("threads whose clocks advanced", advanced.read());
}

__global__ void registers(unsigned *out) {
    unsigned values[] = {READ32("laneid"),
                         READ32("lanemask_eq"),
                         READ32("lanemask_le"),
                         READ32("lanemask_lt"),
                         READ32("lanemask_ge"),
                         READ32("lanemask_gt"),
                         READ32("dynamic_smem_size"),
                         READ32("total_smem_size") >= 100,
                         READ32("warpid") < READ32("nwarpid"),
                         READ32("smid") < READ32("nsmid"),
                         unsigned(warpSize)};
    if (blockIdx.x == 2 && threadIdx.x == 3 && threadIdx.y == 2 && threadIdx.z == 1) memcpy(out, values, sizeof values);
}

CASE(special_registers) {
    Device<unsigned> out(11);
    registers<<<3, dim3(7, 5, 2), 100>>>(out);
    show("values", out.read());
}
