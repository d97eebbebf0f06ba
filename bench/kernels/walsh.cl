kernel void walsh(global int *data) {
    local int part[512];
    index_t t = get_local_id(0), first = get_group_id(0) * 512;
    part[t] = data[first + t];
    part[t + 256] = data[first + t + 256];
    for (int span = 256; span > 0; span >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        index_t low = t & (span - 1), i = 2 * (t - low) + low;
        int a = part[i], b = part[i + span];
        part[i] = a + b;
        part[i + span] = a - b;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    data[first + t] = part[t];
    data[first + t + 256] = part[t + 256];
}
