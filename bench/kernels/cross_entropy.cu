extern "C" __global__ void cross_entropy(const float *logits, const int *labels, float *losses, int classes) {
    __shared__ float part[256];
    int t = threadIdx.x, first = blockIdx.x * classes;
    float sum = 0;
    for (int i = t; i < classes; i += blockDim.x) sum += expf(logits[first + i]);
    part[t] = sum;
    __syncthreads();
    for (int span = blockDim.x / 2; span > 0; span >>= 1) {
        if (t < span) part[t] += part[t + span];
        __syncthreads();
    }
    if (t == 0) losses[blockIdx.x] = logf(part[0]) - logits[first + labels[blockIdx.x]];
}
