extern "C" __global__ void median(const unsigned *in, unsigned *out, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x, window[9];
    if (i + 9 > n) return;
    for (int k = 0; k < 9; k++) {
        unsigned value = in[i + k];
        int j = k;
        for (; j > 0 && window[j - 1] > value; j--) window[j] = window[j - 1];
        window[j] = value;
    }
    out[i] = window[4];
}
