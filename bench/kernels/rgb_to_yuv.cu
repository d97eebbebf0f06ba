extern "C" __global__ void rgb_to_yuv(const unsigned char *rgb, unsigned char *luma, unsigned char *chroma, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int r = rgb[3 * i], g = rgb[3 * i + 1], b = rgb[3 * i + 2];
    luma[i] = (77 * r + 150 * g + 29 * b) >> 8;
    chroma[2 * i] = (32768 - 43 * r - 84 * g + 127 * b) >> 8;
    chroma[2 * i + 1] = (32768 + 127 * r - 106 * g - 21 * b) >> 8;
}
