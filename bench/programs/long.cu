// About 63 kB of PTX, the mean size of a kernel in CuPy's largest module.
extern "C" __global__ void long_kernel(unsigned *data) {
    volatile unsigned *own = data + threadIdx.x;
    unsigned a = *own, b = blockIdx.x;
#pragma unroll
    for (unsigned round = 0; round < 198; round++) {
        a = (a << 7 | a >> 25) + (b ^ round);
        b = b * 0x9e3779b1 + (a >> round % 13);
        if (a % 16 == round % 16) *own = b;
    }
    *own = a ^ b;
}
