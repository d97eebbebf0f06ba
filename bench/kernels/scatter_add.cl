kernel void scatter_add(global const int *targets, global const int *values, global int *sums, int n) {
    index_t i = get_global_id(0);
    if (i < n) atomic_add(&sums[targets[i]], values[i]);
}
