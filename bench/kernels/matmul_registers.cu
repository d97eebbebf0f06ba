// Each thread of a 16 x 16 block computes 4 x 4 elements.
extern "C" __global__ void matmul_registers(const float *a, const float *b, float *c, int n) {
    __shared__ float tile_a[64][16], tile_b[16][64];
    int tx = threadIdx.x, ty = threadIdx.y, left = blockIdx.x * 64, top = blockIdx.y * 64;
    float sums[4][4] = {};
    for (int start = 0; start < n; start += 16) {
        for (int i = 0; i < 64; i += 16) {
            tile_a[ty + i][tx] = a[(top + ty + i) * n + start + tx];
            tile_b[ty][tx + i] = b[(start + ty) * n + left + tx + i];
        }
        __syncthreads();
        for (int k = 0; k < 16; k++)
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < 4; j++) sums[i][j] += tile_a[ty + 16 * i][k] * tile_b[k][tx + 16 * j];
        __syncthreads();
    }
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) c[(top + ty + 16 * i) * n + left + tx + 16 * j] = sums[i][j];
}
