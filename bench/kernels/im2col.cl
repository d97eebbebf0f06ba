kernel void im2col(global const float *image, global float *columns, int side, int n) {
    index_t i = get_global_id(0);
    if (i >= n) return;
    int inner = side - 2, x = i % inner, y = i / inner;
    for (int k = 0; k < 9; k++) columns[k * n + i] = image[(y + k / 3) * side + x + k % 3];
}
