extern "C" __global__ void red_black(float *u, const float *source, int side, int colour) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, i = y * side + x;
    if (x > 0 && y > 0 && x < side - 1 && y < side - 1 && (x + y) % 2 == colour)
        u[i] = 0.25f * (u[i - 1] + u[i + 1] + u[i - side] + u[i + side] - source[i]);
}
