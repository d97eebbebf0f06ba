extern "C" __global__ void arg_max(const unsigned *in, unsigned *places, int columns) {
    __shared__ unsigned best[64], where[64];
    int t = threadIdx.x, first = blockIdx.x * columns;
    unsigned value = 0, place = 0;
    for (int i = t; i < columns; i += 64)
        if (in[first + i] > value) value = in[first + i], place = i;
    best[t] = value;
    where[t] = place;
    for (int step = 32; step > 0; step /= 2) {
        __syncthreads();
        if (t < step && best[t + step] > best[t]) best[t] = best[t + step], where[t] = where[t + step];
    }
    if (t == 0) places[blockIdx.x] = where[0];
}
