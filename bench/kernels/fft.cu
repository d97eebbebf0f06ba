// A 256-point Stockham transform for each block of 128 threads.
extern "C" __global__ void fft(const float2 *in, float2 *out) {
    __shared__ float2 data[256];
    int t = threadIdx.x, first = blockIdx.x * 256;
    float2 a = in[first + t], b = in[first + t + 128];
    for (int span = 1; span < 256; span *= 2) {
        int k = t & (span - 1), place = 2 * t - k;
        float angle = -3.14159265f * k / span, c = cosf(angle), s = sinf(angle);
        float2 turned = make_float2(b.x * c - b.y * s, b.x * s + b.y * c);
        data[place] = make_float2(a.x + turned.x, a.y + turned.y);
        data[place + span] = make_float2(a.x - turned.x, a.y - turned.y);
        __syncthreads();
        a = data[t];
        b = data[t + 128];
        __syncthreads();
    }
    out[first + t] = a;
    out[first + t + 128] = b;
}
