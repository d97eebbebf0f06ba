#define TILE 16

kernel void matmul_tiled(global const float *a, global const float *b, global float *c, int n) {
    local float tile_a[TILE][TILE], tile_b[TILE][TILE];
    index_t tx = get_local_id(0), ty = get_local_id(1);
    index_t column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (index_t start = 0; start < n; start += TILE) {
        tile_a[ty][tx] = a[row * n + start + tx];
        tile_b[ty][tx] = b[(start + ty) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++) sum += tile_a[ty][k] * tile_b[k][tx];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}
