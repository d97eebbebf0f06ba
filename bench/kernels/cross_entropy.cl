kernel void cross_entropy(global const float *logits, global const int *labels, global float *losses, int classes) {
    local float part[256];
    index_t t = get_local_id(0), first = get_group_id(0) * classes;
    float sum = 0;
    for (index_t i = t; i < classes; i += get_local_size(0)) sum += exp(logits[first + i]);
    part[t] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (index_t span = get_local_size(0) / 2; span > 0; span >>= 1) {
        if (t < span) part[t] += part[t + span];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (t == 0) losses[get_group_id(0)] = log(part[0]) - logits[first + labels[get_group_id(0)]];
}
