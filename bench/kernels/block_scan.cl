kernel void block_scan(global const int *in, global int *out) {
    local int sums[256];
    index_t t = get_local_id(0), i = get_global_id(0);
    sums[t] = in[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (index_t offset = 1; offset < get_local_size(0); offset *= 2) {
        int earlier = t >= offset ? sums[t - offset] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[t] += earlier;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[i] = sums[t];
}
