extern "C" __global__ void rms_norm(const float *in, const float *gain, float *out, int columns) {
    __shared__ float partial[4];
    int t = threadIdx.x, first = blockIdx.x * columns;
    float sum = 0;
    for (int i = t; i < columns; i += 128) sum += in[first + i] * in[first + i];
    for (int mask = 16; mask > 0; mask >>= 1) sum += __shfl_xor_sync(~0u, sum, mask);
    if (t % 32 == 0) partial[t / 32] = sum;
    __syncthreads();
    float scale = rsqrtf((partial[0] + partial[1] + partial[2] + partial[3]) / columns + 1e-5f);
    for (int i = t; i < columns; i += 128) out[first + i] = in[first + i] * scale * gain[i];
}
