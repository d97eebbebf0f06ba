kernel void rotary(global const float2 *in, global float2 *out, int pairs, int n) {
    index_t i = get_global_id(0);
    if (i >= n) return;
    float angle = (i / pairs) * exp2(-13.0f * (i % pairs) / pairs), c = cos(angle), s = sin(angle);
    float2 v = in[i];
    out[i] = (float2)(v.x * c - v.y * s, v.x * s + v.y * c);
}
