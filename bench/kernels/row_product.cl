kernel void row_product(global const float *a, global const float *x, global float *y, int columns, int rows) {
    index_t i = get_global_id(0);
    if (i >= rows) return;
    float sum = 0;
    for (index_t j = 0; j < columns; j++) sum += a[i * columns + j] * x[j];
    y[i] = sum;
}
