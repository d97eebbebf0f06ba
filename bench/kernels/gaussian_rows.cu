extern "C" __global__ void gaussian_rows(const float *in, const float *weights, float *out, int width) {
    __shared__ float line[144];
    int t = threadIdx.x, x = blockIdx.x * blockDim.x + threadIdx.x, first = blockIdx.y * width;
    line[t + 8] = in[first + x];
    if (t < 8) {
        line[t] = x >= 8 ? in[first + x - 8] : 0;
        line[t + 136] = x + 128 < width ? in[first + x + 128] : 0;
    }
    __syncthreads();
    float sum = 0;
    for (int k = 0; k < 17; k++) sum += line[t + k] * weights[k];
    out[first + x] = sum;
}
