__attribute__((intel_reqd_sub_group_size(32)))
kernel void count_votes(global const int *values, global int *counts, int threshold) {
    index_t i = get_global_id(0);
    int passed = sub_group_reduce_add(values[i] > threshold);
    if (get_local_id(0) % 32 == 0) counts[i / 32] = passed;
}
