kernel void tree_scan(global const int *in, global int *out) {
    local int part[512];
    index_t t = get_local_id(0), first = get_group_id(0) * 512, span = 1;
    part[2 * t] = in[first + 2 * t], part[2 * t + 1] = in[first + 2 * t + 1];
    for (index_t active = 256; active > 0; active >>= 1, span *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t < active) part[span * (2 * t + 2) - 1] += part[span * (2 * t + 1) - 1];
    }
    if (t == 0) part[511] = 0;
    for (index_t active = 1; active < 512; active *= 2) {
        span >>= 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t < active) {
            index_t left = span * (2 * t + 1) - 1, right = left + span;
            int value = part[left];
            part[left] = part[right];
            part[right] += value;
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[first + 2 * t] = part[2 * t], out[first + 2 * t + 1] = part[2 * t + 1];
}
