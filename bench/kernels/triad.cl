kernel void triad(global float *a, global const float *restrict b, global const float *restrict c, float scale,
                  uint n) {
    for (index_t i = get_global_id(0); i < n; i += get_global_size(0))
        a[i] = b[i] + scale * c[i];
}
