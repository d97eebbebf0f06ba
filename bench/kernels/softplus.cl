kernel void softplus(global const float *in, global float *out, int n) {
    index_t i = get_global_id(0);
    if (i < n) out[i] = in[i] > 20 ? in[i] : log(1 + exp(in[i]));
}
