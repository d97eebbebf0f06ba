extern "C" __global__ void demosaic(const unsigned short *raw, int *green, int side) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    int left = x > 0 ? x - 1 : 1, right = x < side - 1 ? x + 1 : x - 1, up = y > 0 ? y - 1 : 1, down = y < side - 1 ? y + 1 : y - 1;
    if ((x ^ y) & 1) green[y * side + x] = raw[y * side + x];
    else green[y * side + x] = (raw[y * side + left] + raw[y * side + right] + raw[up * side + x] + raw[down * side + x]) / 4;
}
