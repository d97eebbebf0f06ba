kernel void matmul_naive(global const float *a, global const float *b, global float *c, int n) {
    index_t column = get_global_id(0), row = get_global_id(1);
    if (row < n && column < n) {
        float sum = 0;
        for (index_t k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
        c[row * n + column] = sum;
    }
}
