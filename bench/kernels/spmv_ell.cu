extern "C" __global__ void spmv_ell(const int *columns, const float *values, const float *x, float *y, unsigned rows,
                                    unsigned depth) {
    unsigned row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    float sum = 0;
    for (unsigned k = 0; k < depth; k++) sum += values[k * rows + row] * x[columns[k * rows + row]];
    y[row] = sum;
}
