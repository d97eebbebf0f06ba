#define SIZE 256

extern "C" __global__ void bitonic(const unsigned *in, unsigned *out) {
    __shared__ unsigned keys[SIZE];
    unsigned t = threadIdx.x, i = blockIdx.x * SIZE + t;
    keys[t] = in[i];
    __syncthreads();
    for (unsigned run = 2; run <= SIZE; run *= 2)
        for (unsigned distance = run / 2; distance > 0; distance /= 2) {
            unsigned partner = t ^ distance;
            if (partner > t) {
                unsigned mine = keys[t], theirs = keys[partner];
                if ((mine > theirs) == ((t & run) == 0)) {
                    keys[t] = theirs;
                    keys[partner] = mine;
                }
            }
            __syncthreads();
        }
    out[i] = keys[t];
}
