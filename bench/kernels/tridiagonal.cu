extern "C" __global__ void tridiagonal(const float *diagonal, float *values, int length, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float previous = 0;
    for (int k = 0; k < length; k++) values[k * n + i] = previous = (values[k * n + i] + previous) / (2 + diagonal[k * n + i]);
    for (int k = length - 2; k >= 0; k--) values[k * n + i] = previous = values[k * n + i] + 0.3f * previous;
}
