extern "C" __global__ void count_votes(const int *values, int *counts, int threshold) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int passed = __popc(__ballot_sync(~0u, values[i] > threshold));
    if (threadIdx.x % 32 == 0) counts[i / 32] = passed;
}
