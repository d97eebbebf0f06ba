kernel void sobel(global const uchar *in, global uchar *out, int width, int height) {
    index_t x = get_global_id(0);
    index_t y = get_global_id(1);
    if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
    index_t i = y * width + x, up = i - width, down = i + width;
    int dx = in[up + 1] + 2 * in[i + 1] + in[down + 1] - in[up - 1] - 2 * in[i - 1] - in[down - 1];
    int dy = in[down - 1] + 2 * in[down] + in[down + 1] - in[up - 1] - 2 * in[up] - in[up + 1];
    out[i] = min((int)(abs(dx) + abs(dy)), 255);
}
