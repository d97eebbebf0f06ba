extern "C" __global__ void kmeans(const int *points, const int *centres, int *nearest, int n, int k, int dimensions) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int best = 0, shortest = 0x7fffffff;
    for (int centre = 0; centre < k; centre++) {
        int distance = 0;
        for (int d = 0; d < dimensions; d++) {
            int difference = points[d * n + i] - centres[centre * dimensions + d];
            distance += difference * difference;
        }
        if (distance < shortest) shortest = distance, best = centre;
    }
    nearest[i] = best;
}
