extern "C" __global__ void embedding(const int *tokens, const float *table, float *out, int width) {
    int position = blockIdx.x, token = tokens[position];
    for (int i = threadIdx.x; i < width; i += blockDim.x) out[position * width + i] = table[token * width + i];
}
