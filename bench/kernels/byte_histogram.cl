kernel void byte_histogram(global const uchar *bytes, global uint *bins, int n) {
    for (index_t i = get_global_id(0); i < n; i += get_local_size(0) * get_num_groups(0)) atomic_add(&bins[bytes[i]], 1);
}
