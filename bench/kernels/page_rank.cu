extern "C" __global__ void page_rank(const int *starts, const int *sources, const float *shares, float *ranks, int n) {
    int node = blockIdx.x * blockDim.x + threadIdx.x;
    if (node >= n) return;
    float sum = 0;
    for (int edge = starts[node]; edge < starts[node + 1]; edge++) sum += shares[sources[edge]];
    ranks[node] = 0.15f + 0.85f * sum;
}
