// The wmma interface in every shape, type and layout. Inputs are small whole numbers, so results are exact.
#include <cuda_bf16.h>
#include <mma.h>

#include "cases.h"

using namespace nvcuda::wmma;

// A stride that suits every type: 128 elements is a multiple of 16 bytes even for single bits.
const int STRIDE = 128, ELEMENTS = 32 * STRIDE;

template <int M, int N, int K, class In, class Stored, class Out, class LayoutA, class LayoutB>
__global__ void multiply(const Stored *a, const Stored *b, Out *c, layout_t layout) {
    fragment<matrix_a, M, N, K, In, LayoutA> fa;
    fragment<matrix_b, M, N, K, In, LayoutB> fb;
    fragment<accumulator, M, N, K, Out> fc;
    load_matrix_sync(fa, a, STRIDE);
    load_matrix_sync(fb, b, STRIDE);
    load_matrix_sync(fc, c, STRIDE, layout);
    if constexpr (std::is_same_v<In, experimental::precision::b1>) bmma_sync(fc, fa, fb, fc);
    else mma_sync(fc, fa, fb, fc);
    for (auto &element : fc.x) element = element + element;
    store_matrix_sync(c, fc, STRIDE, layout);
}

template <class T> std::vector<T> matrix(unsigned seed) {
    return tabulate<T>(ELEMENTS, [=](unsigned i) {
        unsigned bits = scramble(seed * ELEMENTS + i);
        if constexpr (std::is_integral_v<T> && !std::is_same_v<T, int>) return bits;
        else return float(int(bits % 9) - 4);
    });
}

template <int M, int N, int K, class In, class Stored, class Out, class LayoutA, class LayoutB>
void run(const char *label, layout_t layout) {
    Device<Stored> a(matrix<Stored>(1)), b(matrix<Stored>(2));
    Device<Out> c(matrix<Out>(3));
    multiply<M, N, K, In, Stored, Out, LayoutA, LayoutB><<<1, 32>>>(a, b, c, layout);
    std::vector<Out> all = c.read();
    show(label, tabulate<int>(8, [&](unsigned i) { return double(all[i]); }));
    show_digest(label, tabulate<int>(ELEMENTS, [&](unsigned i) { return double(all[i]); }));
}

template <int M, int N, int K, class In, class Stored, class Out> void layouts(const char *label) {
    run<M, N, K, In, Stored, Out, row_major, col_major>(label, mem_row_major);
    run<M, N, K, In, Stored, Out, col_major, row_major>(label, mem_col_major);
}

template <class In, class Out> void shapes() {
    layouts<16, 16, 16, In, In, Out>("m16n16k16");
    layouts<32, 8, 16, In, In, Out>("m32n8k16");
    layouts<8, 32, 16, In, In, Out>("m8n32k16");
}

CASE(f16_to_f32) { shapes<half, float>(); }
CASE(f16_to_f16) { shapes<half, half>(); }
CASE(bf16) { shapes<__nv_bfloat16, float>(); }
CASE(s8) { shapes<signed char, int>(); }
CASE(u8) { shapes<unsigned char, int>(); }
CASE(tf32) { layouts<16, 16, 8, precision::tf32, float, float>("m16n16k8"); }
CASE(f64) { layouts<8, 8, 4, double, double, double>("m8n8k4"); }

CASE(sub_byte) {
    run<8, 8, 32, experimental::precision::s4, unsigned, int, row_major, col_major>("s4", mem_row_major);
    run<8, 8, 32, experimental::precision::u4, unsigned, int, row_major, col_major>("u4", mem_col_major);
    run<8, 8, 128, experimental::precision::b1, unsigned, int, row_major, col_major>("b1", mem_row_major);
}

// Four warps in a 2-D block, each with one tile of a 32 x 32 product that is staged in shared memory.
__global__ void tiled(const half *a, const half *b, float *c, int depth) {
    __shared__ alignas(32) half tile_a[32][16], tile_b[16][32];
    int t = threadIdx.y * 64 + threadIdx.x, row = threadIdx.y * 16, column = threadIdx.x / 32 * 16;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(sum, 1);
    for (int k = 0; k < depth; k += 16) {
        for (int i = t; i < 512; i += 128) {
            tile_a[i / 16][i % 16] = a[i / 16 * depth + k + i % 16];
            tile_b[i / 32][i % 32] = b[k * 32 + i];
        }
        __syncthreads();
        fragment<matrix_a, 16, 16, 16, half, row_major> fa;
        fragment<matrix_b, 16, 16, 16, half, row_major> fb;
        load_matrix_sync(fa, &tile_a[row][0], 16);
        load_matrix_sync(fb, &tile_b[0][column], 32);
        mma_sync(sum, fa, fb, sum);
        __syncthreads();
    }
    store_matrix_sync(c + row * 32 + column, sum, 32, mem_row_major);
}

CASE(tiled_product) {
    Device<half> a(matrix<half>(1)), b(matrix<half>(2));
    Device<float> c(32 * 32);
    tiled<<<1, dim3(64, 2)>>>(a, b, c, 128);
    show_digest("product", c.read());
}

template <class Fragment, class T> __global__ void spill(const T *in, int *out) {
    Fragment loaded;
    if constexpr (std::is_same_v<T, float>) load_matrix_sync(loaded, in, 16, mem_row_major);
    else load_matrix_sync(loaded, in, 16);
    for (int i = 0; i < 8; i++) out[threadIdx.x * 8 + i] = float(loaded.x[i]);
}

template <class Fragment, class T> void show_positions(const char *label) {
    Device<T> in(tabulate<T>(256, [](unsigned i) { return float(i); }));
    Device<int> out(256);
    spill<Fragment, T><<<1, 32>>>(in, out);
    show(label, out.read());
}

// Officially opaque, but fused kernels rely on which lane holds which element.
CASE(fragment_positions) {
    show_positions<fragment<accumulator, 16, 16, 16, float>, float>("accumulator");
    show_positions<fragment<matrix_a, 16, 16, 16, half, row_major>, half>("a");
    show_positions<fragment<matrix_b, 16, 16, 16, half, row_major>, half>("b");
}
