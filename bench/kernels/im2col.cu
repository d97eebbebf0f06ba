extern "C" __global__ void im2col(const float *image, float *columns, int side, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int inner = side - 2, x = i % inner, y = i / inner;
    for (int k = 0; k < 9; k++) columns[k * n + i] = image[(y + k / 3) * side + x + k % 3];
}
