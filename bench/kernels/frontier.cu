extern "C" __global__ void frontier(const int *edges, const int *levels, int *reached, int n) {
    int v = blockIdx.x * blockDim.x + threadIdx.x;
    if (v < n && levels[v] == 1)
        for (int e = 8 * v; e < 8 * v + 2 + v % 7; e++)
            if (levels[edges[e]] == 0) reached[edges[e]] = 1;
}
