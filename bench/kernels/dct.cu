extern "C" __global__ void dct(const float *in, const float *basis, float *out, int width) {
    __shared__ float tile[8][8], turned[8][8];
    int x = threadIdx.x, y = threadIdx.y, i = (blockIdx.y * blockDim.y + threadIdx.y) * width + blockIdx.x * blockDim.x + threadIdx.x;
    tile[y][x] = in[i];
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < 8; k++) sum += basis[y * 8 + k] * tile[k][x];
    turned[y][x] = sum;
    __syncthreads();
    sum = 0;
    for (int k = 0; k < 8; k++) sum += turned[y][k] * basis[k * 8 + x];
    out[i] = sum;
}
