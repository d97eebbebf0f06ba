extern "C" __global__ void top_four(const float *in, float *out, int count, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float best[4] = {0, 0, 0, 0};
    for (int j = 0; j < count; j++) {
        float value = in[j * n + i];
        for (int place = 0; place < 4; place++) {
            float lower = fminf(best[place], value);
            best[place] = fmaxf(best[place], value);
            value = lower;
        }
    }
    for (int place = 0; place < 4; place++) out[place * n + i] = best[place];
}
