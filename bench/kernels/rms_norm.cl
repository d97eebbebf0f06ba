__attribute__((intel_reqd_sub_group_size(32)))
kernel void rms_norm(global const float *in, global const float *gain, global float *out, int columns) {
    local float partial[4];
    index_t t = get_local_id(0), first = get_group_id(0) * columns;
    float sum = 0;
    for (index_t i = t; i < columns; i += 128) sum += in[first + i] * in[first + i];
    sum = sub_group_reduce_add(sum);
    if (t % 32 == 0) partial[t / 32] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    float scale = rsqrt((partial[0] + partial[1] + partial[2] + partial[3]) / columns + 1e-5f);
    for (index_t i = t; i < columns; i += 128) out[first + i] = in[first + i] * scale * gain[i];
}
