// One warp for each row.
extern "C" __global__ void softmax(const float *in, float *out, int rows, int columns) {
    int row = blockIdx.x * blockDim.y + threadIdx.y;
    if (row >= rows) return;
    in += row * columns;
    out += row * columns;
    float largest = -INFINITY;
    for (int i = threadIdx.x; i < columns; i += 32) largest = fmaxf(largest, in[i]);
    for (int mask = 16; mask > 0; mask >>= 1) largest = fmaxf(largest, __shfl_xor_sync(~0u, largest, mask));
    float sum = 0;
    for (int i = threadIdx.x; i < columns; i += 32) sum += out[i] = expf(in[i] - largest);
    for (int mask = 16; mask > 0; mask >>= 1) sum += __shfl_xor_sync(~0u, sum, mask);
    for (int i = threadIdx.x; i < columns; i += 32) out[i] /= sum;
}
