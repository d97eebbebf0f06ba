kernel void matmul_registers(global const float *a, global const float *b, global float *c, int n) {
    local float tile_a[64][16], tile_b[16][64];
    index_t tx = get_local_id(0), ty = get_local_id(1), left = get_group_id(0) * 64, top = get_group_id(1) * 64;
    float sums[4][4] = {{0}};
    for (index_t start = 0; start < n; start += 16) {
        for (int i = 0; i < 64; i += 16) {
            tile_a[ty + i][tx] = a[(top + ty + i) * n + start + tx];
            tile_b[ty][tx + i] = b[(start + ty) * n + left + tx + i];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++)
            for (int i = 0; i < 4; i++)
                for (int j = 0; j < 4; j++) sums[i][j] += tile_a[ty + 16 * i][k] * tile_b[k][tx + 16 * j];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++) c[(top + ty + 16 * i) * n + left + tx + 16 * j] = sums[i][j];
}
