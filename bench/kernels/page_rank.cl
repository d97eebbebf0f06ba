kernel void page_rank(global const int *starts, global const int *sources, global const float *shares, global float *ranks, int n) {
    index_t node = get_global_id(0);
    if (node >= n) return;
    float sum = 0;
    for (index_t edge = starts[node]; edge < starts[node + 1]; edge++) sum += shares[sources[edge]];
    ranks[node] = 0.15f + 0.85f * sum;
}
