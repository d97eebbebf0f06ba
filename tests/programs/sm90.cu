// nvcc: -arch=compute_90
// The sm_90 instructions that need no cluster.
#include <cuda/ptx>

#include "cases.h"

__global__ void store_matrices(unsigned short *out) {
    __shared__ alignas(16) unsigned short tiles[6][256];
    unsigned lane = threadIdx.x, r[4];
    for (int i = lane; i < 6 * 256; i += 32) (&tiles[0][0])[i] = 0xffff;
    for (int i = 0; i < 4; i++) r[i] = (i << 8 | lane * 2) * 0x10001 + 0x10000;
    __syncwarp();
#define STORE(tile, form, registers)                                                                         \
    asm volatile("stmatrix.sync.aligned.m8n8" form ".shared.b16 [%0], " registers ";" ::"r"(                 \
                     unsigned(__cvta_generic_to_shared(&tiles[tile][(lane ^ 5) * 8]))),                      \
                 "r"(r[0]), "r"(r[1]), "r"(r[2]), "r"(r[3])                                                  \
                 : "memory")
    STORE(0, ".x1", "{%1}");
    STORE(1, ".x2", "{%1,%2}");
    STORE(2, ".x4", "{%1,%2,%3,%4}");
    STORE(3, ".x1.trans", "{%1}");
    STORE(4, ".x2.trans", "{%1,%2}");
    STORE(5, ".x4.trans", "{%1,%2,%3,%4}");
    __syncwarp();
    for (int i = lane; i < 6 * 256; i += 32) out[i] = (&tiles[0][0])[i];
}

CASE(stmatrix) {
    Device<unsigned short> out(6 * 256);
    store_matrices<<<1, 32>>>(out);
    auto all = out.read();
    auto tile = all.begin();
    for (const char *form : {"x1", "x2", "x4", "x1.trans", "x2.trans", "x4.trans"}) {
        show(form, std::vector<unsigned short>(tile, tile + 256));
        tile += 256;
    }
}

__global__ void elect_and_add(int *leaders, float4 *sums) {
    int elected;
    asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.s32 %0, 1, 0, p; }" : "=r"(elected));
    atomicAdd(leaders, elected);
    atomicAdd(sums, make_float4(1, 2, threadIdx.x, -0.5f));
    atomicAdd((float2 *)(sums + 1), make_float2(3, threadIdx.x % 2));
}

CASE(elect_and_vector_atomics) {
    Device<int> leaders(1);
    Device<float> sums(8);
    elect_and_add<<<2, 96>>>(leaders, (float4 *)sums.pointer);
    show("leaders", leaders.read());
    show("sums", sums.read());
}

struct alignas(16) Wide {
    unsigned long long low, high;
};

// Each thread adds to both halves at once, and the last word keeps what an exchange found.
__global__ void count_wide(Wide *cells) {
    Wide seen = {}, expected;
    do {
        expected = seen;
        seen = atomicCAS(cells, expected, Wide{expected.low + 1, expected.high + threadIdx.x});
    } while (seen.low != expected.low || seen.high != expected.high);
    if (blockIdx.x + threadIdx.x == 0) cells[2] = atomicExch(cells + 1, Wide{5, 6});
}

CASE(wide_atomics) {
    Device<unsigned long long> cells(std::vector<unsigned long long>{0, 0, 3, 4, 0, 0});
    count_wide<<<2, 40>>>((Wide *)cells.pointer);
    show("cells", cells.read());
}

// The first warp fetches tiles in bulk, and the second reverses them and sends them back. The bytes are announced before
// the copy in even rounds and after it in odd ones.
__global__ void reverse_tiles(const unsigned *in, unsigned *out) {
    using namespace cuda::ptx;
    __shared__ alignas(16) unsigned tile[64], reversed[64];
    __shared__ uint64_t full, empty;
    if (threadIdx.x == 0) mbarrier_init(&full, 1), mbarrier_init(&empty, 32);
    fence_mbarrier_init(sem_release, scope_cluster);
    barrier_cluster_arrive();
    barrier_cluster_wait();
    for (unsigned round = 0; round < 4; round++) {
        unsigned start = (blockIdx.x * 4 + round) * 64, lane = threadIdx.x % 32;
        if (threadIdx.x == 0) {
            auto announce = [&] { mbarrier_arrive_expect_tx(sem_release, scope_cta, space_shared, &full, sizeof tile); };
            while (round && !mbarrier_try_wait_parity(&empty, ~round & 1)) {}
            if (round % 2 == 0) announce();
            for (int half : {0, 32}) cp_async_bulk(space_cluster, space_global, tile + half, in + start + half, 128, &full);
            if (round % 2 == 1) announce();
        } else if (threadIdx.x >= 32) {
            while (!mbarrier_try_wait_parity(&full, round & 1)) {}
            for (int i : {lane, lane + 32}) reversed[63 - i] = tile[i];
            fence_proxy_async();
            mbarrier_arrive(&empty);
            __syncwarp();
            if (lane == 0) {
                cp_async_bulk(space_global, space_shared, out + start, reversed, sizeof reversed);
                cp_async_bulk_commit_group();
                cp_async_bulk_wait_group(n32_t<0>());
            }
            __syncwarp();
        }
    }
}

CASE(bulk_copies) {
    Device<unsigned> in(tabulate<unsigned>(3 * 4 * 64, scramble)), out(in.count);
    reverse_tiles<<<3, 64>>>(in, out);
    show_digest("reversed", out.read());
}
