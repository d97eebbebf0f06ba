extern "C" __global__ void scatter_add(const int *targets, const int *values, int *sums, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) atomicAdd(&sums[targets[i]], values[i]);
}
