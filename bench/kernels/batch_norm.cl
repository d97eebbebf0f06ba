kernel void batch_norm(global const float *in, global const float *mean, global const float *variance, global float *out, int plane, int n) {
    for (index_t i = get_global_id(0); i < n; i += get_global_size(0)) {
        int channel = i / plane % 16;
        out[i] = fmax((in[i] - mean[channel]) * rsqrt(variance[channel] + 0.1f), 0.0f);
    }
}
