kernel void mandelbrot(global int *out, int width, int height, int limit) {
    index_t x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height) return;
    float cr = x * (1.0f / 128) - 2, ci = y * (1.0f / 128) - 1, zr = 0, zi = 0;
    int steps = 0;
    while (steps < limit && fma(zr, zr, zi * zi) < 4) {
        float next = fma(zr, zr, fma(-zi, zi, cr));
        zi = fma(2 * zr, zi, ci);
        zr = next;
        steps++;
    }
    out[y * width + x] = steps;
}
