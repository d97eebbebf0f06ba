kernel void rgb_to_yuv(global const unsigned char *rgb, global unsigned char *luma, global unsigned char *chroma, int n) {
    index_t i = get_global_id(0);
    if (i >= n) return;
    int r = rgb[3 * i], g = rgb[3 * i + 1], b = rgb[3 * i + 2];
    luma[i] = (77 * r + 150 * g + 29 * b) >> 8;
    chroma[2 * i] = (32768 - 43 * r - 84 * g + 127 * b) >> 8;
    chroma[2 * i + 1] = (32768 + 127 * r - 106 * g - 21 * b) >> 8;
}
