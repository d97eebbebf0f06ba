kernel void top_four(global const float *in, global float *out, int count, int n) {
    index_t i = get_global_id(0);
    if (i >= n) return;
    float best[4] = {0, 0, 0, 0};
    for (index_t j = 0; j < count; j++) {
        float value = in[j * n + i];
        for (index_t place = 0; place < 4; place++) {
            float lower = fmin(best[place], value);
            best[place] = fmax(best[place], value);
            value = lower;
        }
    }
    for (index_t place = 0; place < 4; place++) out[place * n + i] = best[place];
}
