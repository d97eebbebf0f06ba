kernel void median(global const uint *in, global uint *out, uint n) {
    index_t i = get_global_id(0);
    uint window[9];
    if (i + 9 > n) return;
    for (int k = 0; k < 9; k++) {
        uint value = in[i + k];
        int j = k;
        for (; j > 0 && window[j - 1] > value; j--) window[j] = window[j - 1];
        window[j] = value;
    }
    out[i] = window[4];
}
