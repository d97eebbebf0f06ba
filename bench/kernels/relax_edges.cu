extern "C" __global__ void relax_edges(const int *starts, const int *targets, const int *distances, int *next, int n) {
    int node = blockIdx.x * blockDim.x + threadIdx.x;
    if (node >= n || distances[node] > 500) return;
    for (int edge = starts[node]; edge < starts[node + 1]; edge++) atomicMin(&next[targets[edge]], distances[node] + 1);
}
