kernel void quantise(global const float *in, global char *out, float scale, int n) {
    index_t i = get_global_id(0);
    if (i < n) out[i] = (int)fmin(fmax(rint(in[i] * scale), -127.0f), 127.0f);
}
