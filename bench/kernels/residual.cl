kernel void residual(global const float *a, global const float *x, global const float *b, global float *out, int columns, int n) {
    index_t row = get_global_id(0);
    if (row >= n) return;
    float sum = -b[row];
    for (index_t k = 0; k < columns; k++) sum += a[row * columns + k] * x[k];
    out[row] = sum;
}
