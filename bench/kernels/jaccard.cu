extern "C" __global__ void jaccard(const unsigned *sets, const unsigned *query, float *out, int words, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    int both = 0, either = 0;
    for (int w = 0; w < words; w++) {
        unsigned word = sets[w * n + i];
        both += __popc(word & query[w]);
        either += __popc(word | query[w]);
    }
    out[i] = (float)both / either;
}
