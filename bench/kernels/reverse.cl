kernel void reverse(global const int *in, global int *out, int n) {
    index_t i = get_global_id(0);
    if (i < n) out[n - 1 - i] = in[i];
}
