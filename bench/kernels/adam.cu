extern "C" __global__ void adam(float *weights, const float *gradients, float *mean, float *variance, float rate, int n) {
    for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) {
        float g = gradients[i], m = 0.9f * mean[i] + 0.1f * g, v = 0.999f * variance[i] + 0.001f * g * g;
        mean[i] = m;
        variance[i] = v;
        weights[i] -= rate * m / (sqrtf(v) + 1e-8f);
    }
}
