extern "C" __global__ void transposed_product(const float *a, const float *x, float *y, int columns, int rows) {
    int j = blockIdx.x * blockDim.x + threadIdx.x;
    if (j < columns) {
        y[j] = 0;
        for (int i = 0; i < rows; i++) y[j] += a[i * columns + j] * x[i];
    }
}
