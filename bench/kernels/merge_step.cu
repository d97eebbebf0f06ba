extern "C" __global__ void merge_step(unsigned *keys, int distance, int run) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, other = i ^ distance;
    if (other > i) {
        unsigned a = keys[i], b = keys[other];
        if (((i & run) == 0) == (a > b)) keys[i] = b, keys[other] = a;
    }
}
