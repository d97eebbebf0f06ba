kernel void resize(global const float *in, global float *out, int in_width, int width, int height, float scale) {
    index_t x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height) return;
    float u = (int)x * scale, v = (int)y * scale;
    int column = (int)u, row = (int)v;
    u -= column;
    v -= row;
    global const float *p = in + row * in_width + column;
    out[y * width + x] = (1 - v) * ((1 - u) * p[0] + u * p[1]) + v * ((1 - u) * p[in_width] + u * p[in_width + 1]);
}
