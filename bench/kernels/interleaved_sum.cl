kernel void interleaved_sum(global const int *in, global int *out) {
    local int part[256];
    index_t t = get_local_id(0);
    part[t] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (index_t span = 1; span < get_local_size(0); span *= 2) {
        index_t i = 2 * span * t;
        if (i < get_local_size(0)) part[i] += part[i + span];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (t == 0) out[get_group_id(0)] = part[0];
}
