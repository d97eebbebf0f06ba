extern "C" __global__ void morton(const float *points, unsigned *codes, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned code = 0;
    for (int axis = 0; axis < 3; axis++) {
        unsigned bits = fminf(points[3 * i + axis] * 1024, 1023.0f);
        bits = (bits | bits << 16) & 0x030000ff;
        bits = (bits | bits << 8) & 0x0300f00f;
        bits = (bits | bits << 4) & 0x030c30c3;
        code |= ((bits | bits << 2) & 0x09249249) << axis;
    }
    codes[i] = code;
}
