kernel void wave(global const float *now, global float *before, global const float *speed, uint width, uint height) {
    index_t x = get_global_id(0);
    index_t y = get_global_id(1);
    if (x < 2 || y < 2 || x >= width - 2 || y >= height - 2) return;
    index_t i = y * width + x;
    float near = now[i - 1] + now[i + 1] + now[i - width] + now[i + width];
    float far = now[i - 2] + now[i + 2] + now[i - 2 * width] + now[i + 2 * width];
    before[i] = 2 * now[i] - before[i] + speed[i] * (1.3333f * near - 0.0833f * far - 5 * now[i]);
}
