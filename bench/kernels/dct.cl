kernel void dct(global const float *in, global const float *basis, global float *out, int width) {
    local float tile[8][8], turned[8][8];
    index_t x = get_local_id(0), y = get_local_id(1), i = get_global_id(1) * width + get_global_id(0);
    tile[y][x] = in[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
    for (int k = 0; k < 8; k++) sum += basis[y * 8 + k] * tile[k][x];
    turned[y][x] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    sum = 0;
    for (int k = 0; k < 8; k++) sum += turned[y][k] * basis[k * 8 + x];
    out[i] = sum;
}
