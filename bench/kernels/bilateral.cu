extern "C" __global__ void bilateral(const float *in, float *out, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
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
