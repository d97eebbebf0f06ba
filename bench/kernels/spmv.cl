kernel void spmv(int rows, global const int *starts, global const int *columns, global const float *values,
                 global const float *x, global float *y) {
    index_t row = get_global_id(0);
    if (row < rows) {
        float sum = 0;
        for (index_t j = starts[row]; j < starts[row + 1]; j++) sum += values[j] * x[columns[j]];
        y[row] = sum;
    }
}
