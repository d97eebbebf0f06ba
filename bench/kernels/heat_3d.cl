kernel void heat_3d(global const float *in, global float *out, int nx, int ny, int nz) {
    index_t x = get_global_id(0), y = get_global_id(1);
    if (x < 1 || x >= nx - 1 || y < 1 || y >= ny - 1) return;
    index_t plane = nx * ny;
    for (index_t z = 1; z < nz - 1; z++) {
        index_t i = z * plane + y * nx + x;
        out[i] = 0.4f * in[i] + 0.1f * (in[i - 1] + in[i + 1] + in[i - nx] + in[i + nx] + in[i - plane] + in[i + plane]);
    }
}
