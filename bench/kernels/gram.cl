kernel void gram(global const float *a, global float *c, int n, int m) {
    index_t j = get_global_id(0), i = get_global_id(1);
    if (i >= n || j >= n) return;
    float sum = 0;
    for (index_t k = 0; k < m; k++) sum += a[i * m + k] * a[j * m + k];
    c[i * n + j] = 0.5f * c[i * n + j] + sum;
}
