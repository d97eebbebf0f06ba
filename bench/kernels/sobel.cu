extern "C" __global__ void sobel(const unsigned char *in, unsigned char *out, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
    int i = y * width + x, up = i - width, down = i + width;
    int dx = in[up + 1] + 2 * in[i + 1] + in[down + 1] - in[up - 1] - 2 * in[i - 1] - in[down - 1];
    int dy = in[down - 1] + 2 * in[down] + in[down + 1] - in[up - 1] - 2 * in[up] - in[up + 1];
    out[i] = min((int)(abs(dx) + abs(dy)), 255);
}
