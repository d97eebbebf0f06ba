extern "C" __global__ void forest(const int *samples, const int *features, const int *limits, int *votes) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    int total = 0;
    for (int tree = 0; tree < 8; tree++) {
        int node = 1;
        while (node < 256) node = 2 * node + (samples[8 * i + features[tree * 256 + node]] > limits[tree * 256 + node]);
        total += node & 1;
    }
    votes[i] = total;
}
