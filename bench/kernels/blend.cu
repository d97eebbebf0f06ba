extern "C" __global__ void blend(const unsigned char *top, const unsigned char *alpha, unsigned char *bottom, int side) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int weight = alpha[y * side + x];
    bottom[y * side + x] = (top[y * side + x] * weight + bottom[y * side + x] * (255 - weight) + 127) / 255;
}
