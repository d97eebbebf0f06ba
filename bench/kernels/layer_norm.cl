kernel void layer_norm(global const float *in, global const float *gain, global float *out, int columns) {
    local float sums[128], squares[128];
    index_t t = get_local_id(0), size = get_local_size(0);
    in += get_group_id(0) * columns;
    out += get_group_id(0) * columns;
    float sum = 0, square = 0;
    for (index_t i = t; i < columns; i += size) {
        sum += in[i];
        square += in[i] * in[i];
    }
    sums[t] = sum;
    squares[t] = square;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (index_t step = size / 2; step > 0; step /= 2) {
        if (t < step) {
            sums[t] += sums[t + step];
            squares[t] += squares[t + step];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    float mean = sums[0] / columns, scale = rsqrt(squares[0] / columns - mean * mean + 1e-5f);
    for (index_t i = t; i < columns; i += size) out[i] = (in[i] - mean) * scale * gain[i];
}
