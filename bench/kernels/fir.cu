#define RADIUS 8
#define BLOCK 128

extern "C" __global__ void fir(const float *in, const float *taps, float *out, int n) {
    __shared__ float window[BLOCK + 2 * RADIUS];
    int t = threadIdx.x, i = blockIdx.x * BLOCK + t;
    window[t + RADIUS] = in[i];
    if (t < RADIUS) {
        window[t] = i >= RADIUS ? in[i - RADIUS] : 0;
        window[t + BLOCK + RADIUS] = i + BLOCK < n ? in[i + BLOCK] : 0;
    }
    __syncthreads();
    float sum = 0;
    for (int k = 0; k <= 2 * RADIUS; k++) sum += taps[k] * window[t + k];
    out[i] = sum;
}
