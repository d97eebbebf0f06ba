kernel void sweep(global const int *scores, global int *out) {
    local int table[17][17];
    index_t t = get_local_id(0), first = get_group_id(0) * 256;
    table[0][t + 1] = table[t + 1][0] = -t;
    if (t == 0) table[0][0] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (index_t diagonal = 0; diagonal < 31; diagonal++) {
        index_t y = diagonal - t;
        if (y >= 0 && y < 16)
            table[y + 1][t + 1] = max(table[y][t] + scores[first + y * 16 + t], max(table[y][t + 1], table[y + 1][t]) - 2);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (index_t y = 0; y < 16; y++) out[first + y * 16 + t] = table[y + 1][t + 1];
}
