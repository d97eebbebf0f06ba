extern "C" __global__ void block_scan(const int *in, int *out) {
    __shared__ int sums[256];
    int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
    sums[t] = in[i];
    __syncthreads();
    for (int offset = 1; offset < blockDim.x; offset *= 2) {
        int earlier = t >= offset ? sums[t - offset] : 0;
        __syncthreads();
        sums[t] += earlier;
        __syncthreads();
    }
    out[i] = sums[t];
}
