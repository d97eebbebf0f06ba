kernel void spmv_ell(global const int *columns, global const float *values, global const float *x, global float *y,
                     uint rows, uint depth) {
    index_t row = get_global_id(0);
    if (row >= rows) return;
    float sum = 0;
    for (index_t k = 0; k < depth; k++) sum += values[k * rows + row] * x[columns[k * rows + row]];
    y[row] = sum;
}
