kernel void polar(global const float2 *in, global float2 *out, int n) {
    index_t i = get_global_id(0);
    if (i < n) out[i] = (float2)(log(1 + in[i].x * in[i].x + in[i].y * in[i].y), atan2(in[i].y, in[i].x));
}
