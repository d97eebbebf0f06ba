kernel void gamma_curve(global const float *in, global float *out, float exponent, int n) {
    index_t i = get_global_id(0);
    if (i < n) out[i] = pow(in[i], exponent);
}
