kernel void gaussian_rows(global const float *in, global const float *weights, global float *out, int width) {
    local float line[144];
    index_t t = get_local_id(0), x = get_global_id(0), first = get_group_id(1) * width;
    line[t + 8] = in[first + x];
    if (t < 8) {
        line[t] = x >= 8 ? in[first + x - 8] : 0;
        line[t + 136] = x + 128 < width ? in[first + x + 128] : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
    for (int k = 0; k < 17; k++) sum += line[t + k] * weights[k];
    out[first + x] = sum;
}
