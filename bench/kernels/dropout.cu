extern "C" __global__ void dropout(const float *in, float *out, unsigned char *kept, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned h = (unsigned)i * 0x9e3779b9u;
    h = (h ^ h >> 15) * 0x85ebca6bu;
    bool keep = h >> 8 > 1677721;
    kept[i] = keep;
    out[i] = keep ? in[i] * 1.111f : 0;
}
