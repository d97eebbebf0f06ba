kernel void demosaic(global const ushort *raw, global int *green, int side) {
    index_t x = get_global_id(0), y = get_global_id(1);
    index_t left = x > 0 ? x - 1 : 1, right = x < side - 1 ? x + 1 : x - 1, up = y > 0 ? y - 1 : 1, down = y < side - 1 ? y + 1 : y - 1;
    if ((x ^ y) & 1) green[y * side + x] = raw[y * side + x];
    else green[y * side + x] = (raw[y * side + left] + raw[y * side + right] + raw[up * side + x] + raw[down * side + x]) / 4;
}
