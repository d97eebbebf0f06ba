extern "C" __global__ void resize(const float *in, float *out, int in_width, int width, int height, float scale) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= width || y >= height) return;
    float u = x * scale, v = y * scale;
    int column = int(u), row = int(v);
    u -= column;
    v -= row;
    const float *p = in + row * in_width + column;
    out[y * width + x] = (1 - v) * ((1 - u) * p[0] + u * p[1]) + v * ((1 - u) * p[in_width] + u * p[in_width + 1]);
}
