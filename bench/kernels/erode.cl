kernel void erode(global const int *in, global int *out, int width, int height) {
    index_t x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height) return;
    int least = 1 << 30;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            if (x + dx >= 0 && x + dx < width && y + dy >= 0 && y + dy < height)
                least = min(least, in[(y + dy) * width + x + dx]);
    out[y * width + x] = least;
}
