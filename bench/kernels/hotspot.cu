extern "C" __global__ void hotspot(const float *heat, const float *power, float *next, int width) {
    __shared__ float tile[18][18];
    int tx = threadIdx.x + 1, ty = threadIdx.y + 1, i = (blockIdx.y * blockDim.y + threadIdx.y + 1) * width + blockIdx.x * blockDim.x + threadIdx.x + 1;
    tile[ty][tx] = heat[i];
    if (tx == 1) tile[ty][0] = heat[i - 1];
    if (tx == 16) tile[ty][17] = heat[i + 1];
    if (ty == 1) tile[0][tx] = heat[i - width];
    if (ty == 16) tile[17][tx] = heat[i + width];
    __syncthreads();
    float around = tile[ty][tx - 1] + tile[ty][tx + 1] + tile[ty - 1][tx] + tile[ty + 1][tx];
    next[i] = tile[ty][tx] + 0.1f * (power[i] + around - 4 * tile[ty][tx]);
}
