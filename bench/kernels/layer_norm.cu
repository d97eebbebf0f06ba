// One block for each row.
extern "C" __global__ void layer_norm(const float *in, const float *gain, float *out, int columns) {
    __shared__ float sums[128], squares[128];
    int t = threadIdx.x;
    in += blockIdx.x * columns;
    out += blockIdx.x * columns;
    float sum = 0, square = 0;
    for (int i = t; i < columns; i += blockDim.x) {
        sum += in[i];
        square += in[i] * in[i];
    }
    sums[t] = sum;
    squares[t] = square;
    __syncthreads();
    for (int step = blockDim.x / 2; step > 0; step /= 2) {
        if (t < step) {
            sums[t] += sums[t + step];
            squares[t] += squares[t + step];
        }
        __syncthreads();
    }
    float mean = sums[0] / columns, scale = rsqrtf(squares[0] / columns - mean * mean + 1e-5f);
    for (int i = t; i < columns; i += blockDim.x) out[i] = (in[i] - mean) * scale * gain[i];
}
