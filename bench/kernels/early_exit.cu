// Threads past the end return before the barriers.
extern "C" __global__ void early_exit(const int *in, int *out, int n) {
    __shared__ int values[256];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    if (i >= n) return;
    int value = in[i];
    for (int span = 1; span < 16; span *= 2) {
        values[t] = value;
        __syncthreads();
        if (t >= span) value = max(value, values[t - span]);
        __syncthreads();
    }
    out[i] = value;
}
