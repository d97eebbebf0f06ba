kernel void chacha(global unsigned *out, unsigned key, int n) {
    index_t i = get_global_id(0);
    if (i >= n) return;
    unsigned a = 0x61707865, b = key, c = i, d = ~key;
    for (int round = 0; round < 40; round++) {
        a += b, d ^= a, d = d << 16 | d >> 16;
        c += d, b ^= c, b = b << 12 | b >> 20;
        a += b, d ^= a, d = d << 8 | d >> 24;
        c += d, b ^= c, b = b << 7 | b >> 25;
    }
    out[i] = a ^ b ^ c ^ d;
}
