kernel void haar(global const float *in, global float *out) {
    local float data[512];
    index_t t = get_local_id(0), first = get_group_id(0) * 512;
    data[t] = in[first + t];
    data[t + 256] = in[first + t + 256];
    for (index_t pairs = 256; pairs > 0; pairs /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        float a = t < pairs ? data[2 * t] : 0, b = t < pairs ? data[2 * t + 1] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t < pairs) {
            data[t] = 0.7071f * (a + b);
            out[first + pairs + t] = 0.7071f * (a - b);
        }
    }
    if (t == 0) out[first] = data[0];
}
