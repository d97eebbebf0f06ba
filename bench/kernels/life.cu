extern "C" __global__ void life(const unsigned char *in, unsigned char *out, int width, int height) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    int left = x == 0 ? width - 1 : x - 1, right = x == width - 1 ? 0 : x + 1;
    int up = (y == 0 ? height - 1 : y - 1) * width, down = (y == height - 1 ? 0 : y + 1) * width, row = y * width;
    int alive = (in[up + left] & 1) + (in[up + x] & 1) + (in[up + right] & 1) + (in[row + left] & 1) +
                (in[row + right] & 1) + (in[down + left] & 1) + (in[down + x] & 1) + (in[down + right] & 1);
    out[row + x] = alive == 3 || (alive == 2 && (in[row + x] & 1));
}
