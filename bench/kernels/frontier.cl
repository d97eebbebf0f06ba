kernel void frontier(global const int *edges, global const int *levels, global int *reached, int n) {
    index_t v = get_global_id(0);
    if (v < n && levels[v] == 1)
        for (index_t e = 8 * v; e < 8 * v + 2 + v % 7; e++)
            if (levels[edges[e]] == 0) reached[edges[e]] = 1;
}
