extern "C" __global__ void running_mean(const float *in, float *out, int rows, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float sum = 0;
    for (int row = 0; row < rows; row++) {
        sum += in[row * n + i];
        if (row >= 8) sum -= in[(row - 8) * n + i];
        out[row * n + i] = sum * 0.125f;
    }
}
