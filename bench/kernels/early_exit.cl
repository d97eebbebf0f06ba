// In OpenCL, items past the end must stay for the barriers.
kernel void early_exit(global const int *in, global int *out, int n) {
    local int values[256];
    index_t t = get_local_id(0), i = get_global_id(0);
    int value = i < n ? in[i] : 0;
    for (int span = 1; span < 16; span *= 2) {
        values[t] = value;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t >= span) value = max(value, values[t - span]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (i < n) out[i] = value;
}
