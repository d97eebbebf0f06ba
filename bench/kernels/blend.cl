kernel void blend(global const uchar *top, global const uchar *alpha, global uchar *bottom, int side) {
    index_t x = get_global_id(0), y = get_global_id(1);
    int weight = alpha[y * side + x];
    bottom[y * side + x] = (top[y * side + x] * weight + bottom[y * side + x] * (255 - weight) + 127) / 255;
}
