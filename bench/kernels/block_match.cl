kernel void block_match(global const uchar *left, global const uchar *right, global int *shift, int pitch) {
    index_t x = get_global_id(0), y = get_global_id(1);
    int least = 1 << 30, best = 0;
    for (int d = 0; d < 8; d++) {
        int cost = 0;
        for (int dy = 0; dy < 3; dy++)
            for (int dx = 0; dx < 3; dx++)
                cost += abs(left[(y + dy) * pitch + x + dx] - right[(y + dy) * pitch + x + dx + d]);
        if (cost < least) least = cost, best = d;
    }
    shift[y * 128 + x] = best;
}
