extern "C" __global__ void dequantise_dot(const unsigned *packed, const float *scales, const float *x, float *y, int n) {
    int row = (blockIdx.x * blockDim.x + threadIdx.x) / 32, lane = threadIdx.x % 32;
    float sum = 0;
    for (int word = lane; word < n / 8; word += 32) {
        unsigned nibbles = packed[row * (n / 8) + word];
        float scale = scales[row * (n / 32) + word / 4];
        for (int k = 0; k < 8; k++) sum += ((int)(nibbles >> 4 * k & 15) - 8) * scale * x[8 * word + k];
    }
    for (int span = 16; span > 0; span /= 2) sum += __shfl_xor_sync(~0u, sum, span);
    if (lane == 0) y[row] = sum;
}
