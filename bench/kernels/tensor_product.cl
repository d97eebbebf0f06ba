// OpenCL C has no matrix operation, so each of 32 items sums eight elements of the 16 x 16 tile.
kernel void tensor_product(global const half *a, global const half *b, global float *c, int n) {
    index_t x = get_group_id(0) * 16 + get_local_id(0) % 16, top = get_group_id(1) * 16 + get_local_id(0) / 16 * 8;
    float sums[8] = {0};
    for (index_t k = 0; k < n; k++) {
        float right = vload_half(k * n + x, b);
        for (int i = 0; i < 8; i++) sums[i] += vload_half((top + i) * n + k, a) * right;
    }
    for (int i = 0; i < 8; i++) c[(top + i) * n + x] = sums[i];
}
