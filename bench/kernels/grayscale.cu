extern "C" __global__ void grayscale(const uchar4 *pixels, unsigned char *gray, unsigned width, unsigned height) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    uchar4 p = pixels[y * width + x];
    gray[y * width + x] = (77 * p.x + 150 * p.y + 29 * p.z) >> 8;
}
