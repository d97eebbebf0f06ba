kernel void red_black(global float *u, global const float *source, int side, int colour) {
    index_t x = get_global_id(0), y = get_global_id(1), i = y * side + x;
    if (x > 0 && y > 0 && x < side - 1 && y < side - 1 && (x + y) % 2 == colour)
        u[i] = 0.25f * (u[i - 1] + u[i + 1] + u[i - side] + u[i + side] - source[i]);
}
