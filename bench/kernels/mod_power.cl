kernel void mod_power(global const unsigned *bases, global unsigned *out, unsigned exponent, int n) {
    index_t i = get_global_id(0);
    if (i >= n) return;
    unsigned result = 1, base = bases[i] % 65521;
    for (unsigned rest = exponent; rest > 0; rest >>= 1) {
        if (rest & 1) result = result * base % 65521;
        base = base * base % 65521;
    }
    out[i] = result;
}
