kernel void rigid(global const float *points, global const float *m, global float *out, int n) {
    index_t i = get_global_id(0);
    if (i >= n) return;
    float x = points[3 * i], y = points[3 * i + 1], z = points[3 * i + 2];
    for (int r = 0; r < 3; r++) out[3 * i + r] = m[4 * r] * x + m[4 * r + 1] * y + m[4 * r + 2] * z + m[4 * r + 3];
}
