kernel void fft(global const float2 *in, global float2 *out) {
    local float2 data[256];
    index_t t = get_local_id(0), first = get_group_id(0) * 256;
    float2 a = in[first + t], b = in[first + t + 128];
    for (int span = 1; span < 256; span *= 2) {
        index_t k = t & (span - 1), place = 2 * t - k;
        float angle = -3.14159265f * (int)k / span, c = cos(angle), s = sin(angle);
        float2 turned = (float2)(b.x * c - b.y * s, b.x * s + b.y * c);
        data[place] = a + turned;
        data[place + span] = a - turned;
        barrier(CLK_LOCAL_MEM_FENCE);
        a = data[t];
        b = data[t + 128];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[first + t] = a;
    out[first + t + 128] = b;
}
