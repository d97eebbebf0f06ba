extern "C" __global__ void rotary(const float2 *in, float2 *out, int pairs, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float angle = (i / pairs) * exp2f(-13.0f * (i % pairs) / pairs), c = cosf(angle), s = sinf(angle);
    float2 v = in[i];
    out[i] = make_float2(v.x * c - v.y * s, v.x * s + v.y * c);
}
