kernel void attention(global const float *queries, global const float *keys, global const float *values, global float *out, int length) {
    index_t row = get_group_id(1) * 256 + get_global_id(0);
    float query[16], sum[16], most = -1e30f, total = 0;
    for (int d = 0; d < 16; d++) query[d] = queries[row * 16 + d], sum[d] = 0;
    for (index_t k = get_group_id(1) * length; k < (get_group_id(1) + 1) * length; k++) {
        float score = 0;
        for (int d = 0; d < 16; d++) score += query[d] * keys[k * 16 + d];
        float now = fmax(most, score), old = native_exp(most - now), weight = native_exp(score - now);
        total = total * old + weight, most = now;
        for (int d = 0; d < 16; d++) sum[d] = sum[d] * old + weight * values[k * 16 + d];
    }
    for (int d = 0; d < 16; d++) out[row * 16 + d] = sum[d] / total;
}
