#include <mma.h>
using namespace nvcuda::wmma;

// Each warp multiplies f16 matrices into a 16 x 16 tile of f32.
extern "C" __global__ void tensor_product(const half *a, const half *b, float *c, int n) {
    int left = blockIdx.x * 16, top = blockIdx.y * 16;
    fragment<matrix_a, 16, 16, 16, half, row_major> rows;
    fragment<matrix_b, 16, 16, 16, half, row_major> columns;
    fragment<accumulator, 16, 16, 16, float> sums;
    fill_fragment(sums, 0);
    for (int k = 0; k < n; k += 16) {
        load_matrix_sync(rows, a + top * n + k, n);
        load_matrix_sync(columns, b + k * n + left, n);
        mma_sync(sums, rows, columns, sums);
    }
    store_matrix_sync(c + top * n + left, sums, n, mem_row_major);
}
