__attribute__((intel_reqd_sub_group_size(32)))
kernel void softmax(global const float *in, global float *out, int rows, int columns) {
    index_t row = get_group_id(0) * get_local_size(1) + get_local_id(1), lane = get_local_id(0);
    if (row >= rows) return;
    in += row * columns;
    out += row * columns;
    float largest = -INFINITY;
    for (index_t i = lane; i < columns; i += 32) largest = fmax(largest, in[i]);
    largest = sub_group_reduce_max(largest);
    float sum = 0;
    for (index_t i = lane; i < columns; i += 32) sum += out[i] = exp(in[i] - largest);
    sum = sub_group_reduce_add(sum);
    for (index_t i = lane; i < columns; i += 32) out[i] /= sum;
}
