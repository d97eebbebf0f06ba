kernel void lorenz(global float *state, int steps) {
    index_t i = get_global_id(0);
    double x = state[i], y = 1, z = 1;
    for (int s = 0; s < steps; s++) {
        double dx = 10 * (y - x), dy = x * (28 - z) - y, dz = x * y - 8.0 / 3 * z;
        x += 0.005 * dx, y += 0.005 * dy, z += 0.005 * dz;
    }
    state[i] = sqrt(x * x + y * y + z * z);
}
