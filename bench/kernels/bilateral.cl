kernel void bilateral(global const float *in, global float *out, int width, int height) {
    index_t x = get_global_id(0), y = get_global_id(1);
    if (x < 2 || y < 2 || x >= width - 2 || y >= height - 2) return;
    float centre = in[y * width + x], sum = 0, total = 0;
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++) {
            float value = in[(y + dy) * width + x + dx], gap = value - centre;
            float weight = 1 / (1 + 8 * gap * gap + dx * dx + dy * dy);
            sum += weight * value;
            total += weight;
        }
    out[y * width + x] = sum / total;
}
