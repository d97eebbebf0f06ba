__attribute__((intel_reqd_sub_group_size(32)))
kernel void gemv(global const float *matrix, global const float *x, global float *y, int rows, int columns) {
    index_t row = get_group_id(0) * get_num_sub_groups() + get_sub_group_id(), lane = get_sub_group_local_id();
    if (row >= rows) return;
    float sum = 0;
    for (index_t i = lane; i < columns; i += 32) sum += matrix[row * columns + i] * x[i];
    sum = sub_group_reduce_add(sum);
    if (lane == 0) y[row] = sum;
}
