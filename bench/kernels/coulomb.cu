extern "C" __global__ void coulomb(const float4 *atoms, float *potential, int count, int width) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
    for (int k = 0; k < count; k++) {
        float4 atom = atoms[k];
        float dx = 0.01f * x - atom.x, dy = 0.01f * y - atom.y;
        sum += atom.w * rsqrtf(dx * dx + dy * dy + atom.z * atom.z + 0.1f);
    }
    potential[y * width + x] = sum;
}
