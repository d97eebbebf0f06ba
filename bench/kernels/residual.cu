extern "C" __global__ void residual(const float *a, const float *x, const float *b, float *out, int columns, int n) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= n) return;
    float sum = -b[row];
    for (int k = 0; k < columns; k++) sum += a[row * columns + k] * x[k];
    out[row] = sum;
}
