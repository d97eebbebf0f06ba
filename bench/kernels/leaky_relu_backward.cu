extern "C" __global__ void leaky_relu_backward(const float *x, const float *gradient, float *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = x[i] > 0 ? gradient[i] : 0.01f * gradient[i];
}
