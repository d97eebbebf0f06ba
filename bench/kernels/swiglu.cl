kernel void swiglu(global const float *gate, global const float *up, global float *out, int n) {
    index_t i = get_global_id(0);
    if (i < n) out[i] = gate[i] / (1 + exp(-gate[i])) * up[i];
}
