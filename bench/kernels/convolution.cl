kernel void convolution(global const float *in, global const float *filters, global float *out, int side, int channels)
                        {
    index_t x = get_global_id(0);
    index_t y = get_global_id(1);
    if (x >= side - 2 || y >= side - 2) return;
    float sum = 0;
    for (index_t c = 0; c < channels; c++)
        for (int dy = 0; dy < 3; dy++)
            for (int dx = 0; dx < 3; dx++) sum += in[(c * side + y + dy) * side + x + dx] * filters[c * 9 + dy * 3 + dx];
    out[y * side + x] = sum;
}
