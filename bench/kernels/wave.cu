extern "C" __global__ void wave(const float *now, float *before, const float *speed, unsigned width, unsigned height) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 2 || y < 2 || x >= width - 2 || y >= height - 2) return;
    unsigned i = y * width + x;
    float near = now[i - 1] + now[i + 1] + now[i - width] + now[i + width];
    float far = now[i - 2] + now[i + 2] + now[i - 2 * width] + now[i + 2 * width];
    before[i] = 2 * now[i] - before[i] + speed[i] * (1.3333f * near - 0.0833f * far - 5 * now[i]);
}
