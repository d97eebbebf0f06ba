kernel void grayscale(global const uchar4 *pixels, global uchar *gray, uint width, uint height) {
    index_t x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height) return;
    uchar4 p = pixels[y * width + x];
    gray[y * width + x] = (77 * p.x + 150 * p.y + 29 * p.z) >> 8;
}
