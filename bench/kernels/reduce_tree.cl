kernel void reduce_tree(global const int *in, global int *sums, uint n) {
    local int partial[256];
    index_t t = get_local_id(0), i = get_global_id(0);
    partial[t] = i < n ? in[i] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (index_t step = get_local_size(0) / 2; step > 0; step >>= 1) {
        if (t < step) partial[t] += partial[t + step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (t == 0) sums[get_group_id(0)] = partial[0];
}
