kernel void pathfinder(global const int *costs, global int *totals, int width, int rows) {
    local int above[256];
    index_t t = get_local_id(0), x = get_global_id(0);
    int total = 0;
    for (index_t row = 0; row < rows; row++) {
        above[t] = total;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t > 0) total = min(total, above[t - 1]);
        if (t < get_local_size(0) - 1) total = min(total, above[t + 1]);
        total += costs[row * width + x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    totals[x] = total;
}
