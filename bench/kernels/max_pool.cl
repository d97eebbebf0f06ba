kernel void max_pool(global const float *in, global float *out, int width, int height, int count) {
    index_t i = get_global_id(0);
    if (i >= count) return;
    index_t x = i % (width / 2), y = i / (width / 2) % (height / 2), channel = i / (width / 2) / (height / 2);
    global const float *corner = in + (channel * height + 2 * y) * width + 2 * x;
    out[i] = fmax(fmax(corner[0], corner[1]), fmax(corner[width], corner[width + 1]));
}
