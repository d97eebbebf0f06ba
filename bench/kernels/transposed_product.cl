kernel void transposed_product(global const float *a, global const float *x, global float *y, int columns, int rows) {
    index_t j = get_global_id(0);
    if (j < columns) {
        y[j] = 0;
        for (index_t i = 0; i < rows; i++) y[j] += a[i * columns + j] * x[i];
    }
}
