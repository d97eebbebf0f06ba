__attribute__((intel_reqd_sub_group_size(32)))
kernel void dequantise_dot(global const uint *packed, global const float *scales, global const float *x, global float *y, int n) {
    index_t row = get_global_id(0) / 32, lane = get_local_id(0) % 32;
    float sum = 0;
    for (index_t word = lane; word < n / 8; word += 32) {
        uint nibbles = packed[row * (n / 8) + word];
        float scale = scales[row * (n / 32) + word / 4];
        for (int k = 0; k < 8; k++) sum += ((int)(nibbles >> 4 * k & 15) - 8) * scale * x[8 * word + k];
    }
    for (int span = 16; span > 0; span /= 2) sum += sub_group_shuffle_xor(sum, span);
    if (lane == 0) y[row] = sum;
}
