extern "C" __global__ void walsh(int *data) {
    __shared__ int part[512];
    int t = threadIdx.x, first = blockIdx.x * 512;
    part[t] = data[first + t];
    part[t + 256] = data[first + t + 256];
    for (int span = 256; span > 0; span >>= 1) {
        __syncthreads();
        int low = t & (span - 1), i = 2 * (t - low) + low;
        int a = part[i], b = part[i + span];
        part[i] = a + b;
        part[i + span] = a - b;
    }
    __syncthreads();
    data[first + t] = part[t];
    data[first + t + 256] = part[t + 256];
}
