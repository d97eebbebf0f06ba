extern "C" __global__ void block_match(const unsigned char *left, const unsigned char *right, int *shift, int pitch) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int least = 1 << 30, best = 0;
    for (int d = 0; d < 8; d++) {
        int cost = 0;
        for (int dy = 0; dy < 3; dy++)
            for (int dx = 0; dx < 3; dx++)
                cost += abs(left[(y + dy) * pitch + x + dx] - right[(y + dy) * pitch + x + dx + d]);
        if (cost < least) least = cost, best = d;
    }
    shift[y * 128 + x] = best;
}
