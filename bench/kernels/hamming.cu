extern "C" __global__ void hamming(const unsigned *codes, const unsigned *queries, int *nearest, int count, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned low = queries[2 * i], high = queries[2 * i + 1];
    int best = 1 << 30;
    for (int k = 0; k < count; k++) best = min(best, (int)(__popc(low ^ codes[2 * k]) + __popc(high ^ codes[2 * k + 1])) << 16 | k);
    nearest[i] = best;
}
