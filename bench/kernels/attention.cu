extern "C" __global__ void attention(const float *queries, const float *keys, const float *values, float *out, int length) {
    int row = blockIdx.y * 256 + blockIdx.x * blockDim.x + threadIdx.x;
    float query[16], sum[16], most = -1e30f, total = 0;
    for (int d = 0; d < 16; d++) query[d] = queries[row * 16 + d], sum[d] = 0;
    for (int k = blockIdx.y * length; k < (blockIdx.y + 1) * length; k++) {
        float score = 0;
        for (int d = 0; d < 16; d++) score += query[d] * keys[k * 16 + d];
        float now = fmaxf(most, score), old = __expf(most - now), weight = __expf(score - now);
        total = total * old + weight, most = now;
        for (int d = 0; d < 16; d++) sum[d] = sum[d] * old + weight * values[k * 16 + d];
    }
    for (int d = 0; d < 16; d++) out[row * 16 + d] = sum[d] / total;
}
