kernel void embedding(global const int *tokens, global const float *table, global float *out, int width) {
    index_t position = get_group_id(0), token = tokens[position];
    for (index_t i = get_local_id(0); i < width; i += get_local_size(0)) out[position * width + i] = table[token * width + i];
}
