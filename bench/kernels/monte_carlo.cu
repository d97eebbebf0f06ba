extern "C" __global__ void monte_carlo(unsigned *hits, int samples) {
    unsigned long long state = (blockIdx.x * blockDim.x + threadIdx.x + 1) * 0x9e3779b97f4a7c15ull;
    unsigned inside = 0;
    for (int i = 0; i < samples; i++) {
        state = state * 6364136223846793005ull + 1442695040888963407ull;
        unsigned x = state >> 49, y = state >> 34 & 0x7fff;
        inside += x * x + y * y < 1u << 30;
    }
    atomicAdd(hits, inside);
}
