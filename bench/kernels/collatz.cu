extern "C" __global__ void collatz(unsigned *steps, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned value = i + 1, count = 0;
    for (; value != 1; count++) value = value % 2 ? 3 * value + 1 : value / 2;
    steps[i] = count;
}
