extern "C" __global__ void gram(const float *a, float *c, int n, int m) {
    int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
    if (i >= n || j >= n) return;
    float sum = 0;
    for (int k = 0; k < m; k++) sum += a[i * m + k] * a[j * m + k];
    c[i * n + j] = 0.5f * c[i * n + j] + sum;
}
