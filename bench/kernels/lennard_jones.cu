extern "C" __global__ void lennard_jones(const float4 *places, const int *neighbours, float4 *forces, int each, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float4 own = places[i], force = make_float4(0, 0, 0, 0);
    for (int k = 0; k < each; k++) {
        float4 other = places[neighbours[k * n + i]];
        float dx = own.x - other.x, dy = own.y - other.y, dz = own.z - other.z;
        float inverse = 1 / (dx * dx + dy * dy + dz * dz + 0.5f), sixth = inverse * inverse * inverse;
        float strength = inverse * sixth * (sixth - 0.5f);
        force.x += strength * dx, force.y += strength * dy, force.z += strength * dz;
    }
    forces[i] = force;
}
