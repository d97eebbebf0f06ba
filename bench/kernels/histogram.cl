kernel void histogram(global const uchar *data, global uint *bins, uint n) {
    local uint counts[256];
    index_t t = get_local_id(0);
    counts[t] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (index_t i = get_global_id(0); i < n; i += get_global_size(0)) atomic_add(&counts[data[i]], 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&bins[t], counts[t]);
}
