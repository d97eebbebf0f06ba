extern "C" __global__ void sum_squares(const int *in, int *total) {
    __shared__ int partial[8];
    int value = in[blockIdx.x * blockDim.x + threadIdx.x];
    value *= value;
    for (int step = 16; step; step /= 2) value += __shfl_down_sync(~0u, value, step);
    if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = value;
    __syncthreads();
    if (threadIdx.x < 8) atomicAdd(total, partial[threadIdx.x]);
}
