extern "C" __global__ void interleaved_sum(const int *in, int *out) {
    __shared__ int part[256];
    int t = threadIdx.x;
    part[t] = in[blockIdx.x * blockDim.x + threadIdx.x];
    __syncthreads();
    for (int span = 1; span < blockDim.x; span *= 2) {
        int i = 2 * span * t;
        if (i < blockDim.x) part[i] += part[i + span];
        __syncthreads();
    }
    if (t == 0) out[blockIdx.x] = part[0];
}
