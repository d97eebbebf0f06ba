extern "C" __global__ void convolution(const float *in, const float *filters, float *out, int side, int channels) {
    int x = blockIdx.x * blockDim.x + threadIdx.x;
    int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x >= side - 2 || y >= side - 2) return;
    float sum = 0;
    for (int c = 0; c < channels; c++)
        for (int dy = 0; dy < 3; dy++)
            for (int dx = 0; dx < 3; dx++) sum += in[(c * side + y + dy) * side + x + dx] * filters[c * 9 + dy * 3 + dx];
    out[y * side + x] = sum;
}
