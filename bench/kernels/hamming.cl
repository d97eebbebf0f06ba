kernel void hamming(global const unsigned *codes, global const unsigned *queries, global int *nearest, int count, int n) {
    index_t i = get_global_id(0);
    if (i >= n) return;
    unsigned low = queries[2 * i], high = queries[2 * i + 1];
    int best = 1 << 30;
    for (int k = 0; k < count; k++) best = min(best, (int)(popcount(low ^ codes[2 * k]) + popcount(high ^ codes[2 * k + 1])) << 16 | k);
    nearest[i] = best;
}
