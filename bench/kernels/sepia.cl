kernel void sepia(global uchar4 *pixels, int n) {
    index_t i = get_global_id(0);
    if (i >= n) return;
    uchar4 p = pixels[i];
    int r = (100 * p.x + 196 * p.y + 48 * p.z) >> 8, g = (89 * p.x + 175 * p.y + 43 * p.z) >> 8;
    pixels[i] = (uchar4)(min(r, 255), min(g, 255), (69 * p.x + 136 * p.y + 33 * p.z) >> 8, p.w);
}
