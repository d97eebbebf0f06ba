kernel void running_mean(global const float *in, global float *out, int rows, int n) {
    index_t i = get_global_id(0);
    if (i >= n) return;
    float sum = 0;
    for (index_t row = 0; row < rows; row++) {
        sum += in[row * n + i];
        if (row >= 8) sum -= in[(row - 8) * n + i];
        out[row * n + i] = sum * 0.125f;
    }
}
