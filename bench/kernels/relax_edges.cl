kernel void relax_edges(global const int *starts, global const int *targets, global const int *distances,
                        global int *next, int n) {
    index_t node = get_global_id(0);
    if (node >= n || distances[node] > 500) return;
    for (index_t edge = starts[node]; edge < starts[node + 1]; edge++)
        atomic_min(&next[targets[edge]], distances[node] + 1);
}
