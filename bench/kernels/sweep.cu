extern "C" __global__ void sweep(const int *scores, int *out) {
    __shared__ int table[17][17];
    int t = threadIdx.x, first = blockIdx.x * 256;
    table[0][t + 1] = table[t + 1][0] = -t;
    if (t == 0) table[0][0] = 0;
    __syncthreads();
    for (int diagonal = 0; diagonal < 31; diagonal++) {
        int y = diagonal - t;
        if (y >= 0 && y < 16)
            table[y + 1][t + 1] = max(table[y][t] + scores[first + y * 16 + t], max(table[y][t + 1], table[y + 1][t]) - 2);
        __syncthreads();
    }
    for (int y = 0; y < 16; y++) out[first + y * 16 + t] = table[y + 1][t + 1];
}
