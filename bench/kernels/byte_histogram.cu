extern "C" __global__ void byte_histogram(const unsigned char *bytes, unsigned *bins, int n) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += blockDim.x * gridDim.x) atomicAdd(&bins[bytes[i]], 1);
}
