kernel void splitmix(global uint *out, int rounds) {
    index_t i = get_global_id(0);
    ulong state = i, total = 0;
    for (int r = 0; r < rounds; r++) {
        ulong z = state += 0x9e3779b97f4a7c15;
        z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
        z = (z ^ z >> 27) * 0x94d049bb133111eb;
        total += popcount(z ^ z >> 31);
    }
    out[i] = total;
}
