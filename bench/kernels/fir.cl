#define RADIUS 8
#define BLOCK 128

kernel void fir(global const float *in, global const float *taps, global float *out, int n) {
    local float window[BLOCK + 2 * RADIUS];
    index_t t = get_local_id(0), i = get_global_id(0);
    window[t + RADIUS] = in[i];
    if (t < RADIUS) {
        window[t] = i >= RADIUS ? in[i - RADIUS] : 0;
        window[t + BLOCK + RADIUS] = i + BLOCK < n ? in[i + BLOCK] : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
    for (int k = 0; k <= 2 * RADIUS; k++) sum += taps[k] * window[t + k];
    out[i] = sum;
}
