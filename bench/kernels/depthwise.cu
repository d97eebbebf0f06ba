extern "C" __global__ void depthwise(const float *in, const float *weights, float *out, int side) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int channel = y / side, row = y % side;
    float sum = 0;
    for (int down = -1; down <= 1; down++)
        for (int right = -1; right <= 1; right++)
            if (row + down >= 0 && row + down < side && x + right >= 0 && x + right < side)
                sum += in[(y + down) * side + x + right] * weights[channel * 9 + down * 3 + right + 4];
    out[y * side + x] = fmaxf(sum, 0.0f);
}
