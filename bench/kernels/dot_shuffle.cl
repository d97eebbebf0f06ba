__attribute__((intel_reqd_sub_group_size(32)))
kernel void dot_shuffle(global const float *x, global const float *y, global float *sums, int n) {
    local float partial[32];
    float sum = 0;
    for (index_t i = get_global_id(0); i < n; i += get_global_size(0)) sum += x[i] * y[i];
    index_t lane = get_sub_group_local_id(), warp = get_sub_group_id();
    sum = sub_group_reduce_add(sum);
    if (lane == 0) partial[warp] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (warp == 0) {
        sum = sub_group_reduce_add(lane < get_num_sub_groups() ? partial[lane] : 0);
        if (lane == 0) sums[get_group_id(0)] = sum;
    }
}
