kernel void ray_spheres(global const float4 *spheres, global float *depth, int count, int width) {
    index_t x = get_global_id(0), y = get_global_id(1);
    float u = (float)x / width, v = (float)y / width, nearest = 9;
    for (int k = 0; k < count; k++) {
        float4 sphere = spheres[k];
        float dx = u - sphere.x, dy = v - sphere.y, inside = 0.02f * sphere.w - dx * dx - dy * dy;
        if (inside > 0) nearest = fmin(nearest, 8 + sphere.z - sqrt(inside + 1) * inside * 100);
    }
    depth[y * width + x] = fmin(nearest, 8);
}
