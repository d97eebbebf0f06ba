extern "C" __global__ void polar(const float2 *in, float2 *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = make_float2(logf(1 + in[i].x * in[i].x + in[i].y * in[i].y), atan2f(in[i].y, in[i].x));
}
