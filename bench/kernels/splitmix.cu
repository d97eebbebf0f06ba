extern "C" __global__ void splitmix(unsigned *out, int rounds) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned long long state = i, total = 0;
    for (int r = 0; r < rounds; r++) {
        unsigned long long z = state += 0x9e3779b97f4a7c15;
        z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
        z = (z ^ z >> 27) * 0x94d049bb133111eb;
        total += __popcll(z ^ z >> 31);
    }
    out[i] = total;
}
