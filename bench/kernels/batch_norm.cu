extern "C" __global__ void batch_norm(const float *in, const float *mean, const float *variance, float *out, int plane, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
        int channel = i / plane % 16;
        out[i] = fmaxf((in[i] - mean[channel]) * rsqrtf(variance[channel] + 0.1f), 0.0f);
    }
}
