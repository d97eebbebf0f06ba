kernel void lattice(global const float *from, global float *to, int side) {
    index_t x = get_global_id(0), y = get_global_id(1);
    float f[9], density = 0, u = 0, v = 0;
    for (int q = 0; q < 9; q++) {
        index_t sx = (x + side - (q % 3 - 1)) % side, sy = (y + side - (q / 3 - 1)) % side;
        f[q] = from[(q * side + sy) * side + sx];
        density += f[q], u += f[q] * (q % 3 - 1), v += f[q] * (q / 3 - 1);
    }
    u /= density, v /= density;
    for (int q = 0; q < 9; q++) {
        float along = u * (q % 3 - 1) + v * (q / 3 - 1);
        float rest = density / 9 * (1 + 3 * along + 4.5f * along * along - 1.5f * (u * u + v * v));
        to[(q * side + y) * side + x] = f[q] + 0.6f * (rest - f[q]);
    }
}
