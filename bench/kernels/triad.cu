extern "C" __global__ void triad(float *a, const float *__restrict__ b, const float *__restrict__ c, float scale,
                                 unsigned n) {
    for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
        a[i] = b[i] + scale * c[i];
}
