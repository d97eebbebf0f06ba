kernel void depthwise(global const float *in, global const float *weights, global float *out, int side) {
    index_t x = get_global_id(0), y = get_global_id(1);
    int channel = y / side, row = y % side;
    float sum = 0;
    for (index_t down = -1; down <= 1; down++)
        for (index_t right = -1; right <= 1; right++)
            if (row + down >= 0 && row + down < side && x + right >= 0 && x + right < side)
                sum += in[(y + down) * side + x + right] * weights[channel * 9 + down * 3 + right + 4];
    out[y * side + x] = fmax(sum, 0.0f);
}
