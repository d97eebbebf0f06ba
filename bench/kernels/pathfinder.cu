// The cheapest way down each strip of 256 columns.
extern "C" __global__ void pathfinder(const int *costs, int *totals, int width, int rows) {
    __shared__ int above[256];
    int t = threadIdx.x, x = blockIdx.x * blockDim.x + t, total = 0;
    for (int row = 0; row < rows; row++) {
        above[t] = total;
        __syncthreads();
        if (t > 0) total = min(total, above[t - 1]);
        if (t < blockDim.x - 1) total = min(total, above[t + 1]);
        total += costs[row * width + x];
        __syncthreads();
    }
    totals[x] = total;
}
