extern "C" __global__ void viterbi(const float *transitions, const float *emissions, float *out, int steps) {
    __shared__ float scores[2][64];
    int t = threadIdx.x;
    scores[0][t] = 0;
    __syncthreads();
    for (int step = 0; step < steps; step++) {
        float best = 0;
        for (int from = 0; from < 64; from++) best = fmaxf(best, scores[step & 1][from] + transitions[from * 64 + t]);
        scores[~step & 1][t] = best + emissions[(blockIdx.x * steps + step) * 64 + t];
        __syncthreads();
    }
    out[blockIdx.x * 64 + t] = scores[steps & 1][t];
}
