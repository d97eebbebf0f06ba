extern "C" __global__ void upwind(const float *field, const float *wind, float *out, int side) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < 1 || y < 1 || x >= side - 1 || y >= side - 1) return;
    float here = field[y * side + x], u = wind[2 * (y * side + x)], v = wind[2 * (y * side + x) + 1];
    float along_x = u > 0 ? here - field[y * side + x - 1] : field[y * side + x + 1] - here;
    float along_y = v > 0 ? here - field[(y - 1) * side + x] : field[(y + 1) * side + x] - here;
    out[y * side + x] = here - 0.1f * (u * along_x + v * along_y);
}
