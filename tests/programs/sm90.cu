// nvcc: -arch=compute_90
// The sm_90 instructions that need no cluster.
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
