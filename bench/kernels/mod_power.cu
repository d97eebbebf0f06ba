extern "C" __global__ void mod_power(const unsigned *bases, unsigned *out, unsigned exponent, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned result = 1, base = bases[i] % 65521;
    for (unsigned rest = exponent; rest > 0; rest >>= 1) {
        if (rest & 1) result = result * base % 65521;
        base = base * base % 65521;
    }
    out[i] = result;
}
