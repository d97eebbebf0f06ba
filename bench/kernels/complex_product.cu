extern "C" __global__ void complex_product(const float2 *a, const float2 *b, float2 *out, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float2 p = a[i], q = b[i];
    out[i].x = p.x * q.x - p.y * q.y;
    out[i].y = p.x * q.y + p.y * q.x;
}
