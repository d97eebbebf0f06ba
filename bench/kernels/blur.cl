constant float weights[5] = {0.0625f, 0.25f, 0.375f, 0.25f, 0.0625f};

kernel void blur(global const float *in, global float *out, int width, int height) {
    index_t x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height) return;
    float sum = 0;
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++) {
            index_t column = clamp(x + dx, (index_t)0, (index_t)width - 1);
            index_t row = clamp(y + dy, (index_t)0, (index_t)height - 1);
            sum += weights[dy + 2] * weights[dx + 2] * in[row * width + column];
        }
    out[y * width + x] = sum;
}
