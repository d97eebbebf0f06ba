extern "C" __global__ void gcd(const unsigned *left, const unsigned *right, unsigned *out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned a = left[i], b = right[i];
    while (b != 0) {
        unsigned rest = a % b;
        a = b, b = rest;
    }
    out[i] = a;
}
