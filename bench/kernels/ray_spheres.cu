extern "C" __global__ void ray_spheres(const float4 *spheres, float *depth, int count, int width) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float u = float(x) / width, v = float(y) / width, nearest = 9;
    for (int k = 0; k < count; k++) {
        float4 sphere = spheres[k];
        float dx = u - sphere.x, dy = v - sphere.y, inside = 0.02f * sphere.w - dx * dx - dy * dy;
        if (inside > 0) nearest = fminf(nearest, 8 + sphere.z - sqrtf(inside + 1) * inside * 100);
    }
    depth[y * width + x] = fminf(nearest, 8);
}
