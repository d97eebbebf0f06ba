extern "C" __global__ void binomial(const float *prices, float *values) {
    __shared__ float tree[129];
    int t = threadIdx.x;
    tree[t] = fmaxf(prices[blockIdx.x] * (0.5f + t / 128.0f) - 0.5f, 0.0f);
    if (t == 0) tree[128] = 0;
    for (int step = 127; step > 0; step--) {
        __syncthreads();
        float value = 0.51f * tree[t] + 0.48f * tree[t + 1];
        __syncthreads();
        if (t < step) tree[t] = value;
    }
    if (t == 0) values[blockIdx.x] = tree[0];
}
