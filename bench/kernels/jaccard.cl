kernel void jaccard(global const uint *sets, global const uint *query, global float *out, int words, int n) {
    index_t i = get_global_id(0);
    if (i >= n) return;
    int both = 0, either = 0;
    for (index_t w = 0; w < words; w++) {
        uint word = sets[w * n + i];
        both += popcount(word & query[w]);
        either += popcount(word | query[w]);
    }
    out[i] = (float)both / either;
}
