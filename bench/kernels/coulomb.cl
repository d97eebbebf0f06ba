kernel void coulomb(global const float4 *atoms, global float *potential, int count, int width) {
    index_t x = get_global_id(0), y = get_global_id(1);
    float sum = 0;
    for (int k = 0; k < count; k++) {
        float4 atom = atoms[k];
        float dx = 0.01f * x - atom.x, dy = 0.01f * y - atom.y;
        sum += atom.w * rsqrt(dx * dx + dy * dy + atom.z * atom.z + 0.1f);
    }
    potential[y * width + x] = sum;
}
