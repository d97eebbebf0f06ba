extern "C" __global__ void rank_sort(const unsigned *in, unsigned *out) {
    __shared__ unsigned keys[128];
    int t = threadIdx.x;
    unsigned key = keys[t] = in[blockIdx.x * 128 + t];
    __syncthreads();
    int rank = 0;
    for (int j = 0; j < 128; j++) rank += keys[j] < key || (keys[j] == key && j < t);
    out[blockIdx.x * 128 + rank] = key;
}
