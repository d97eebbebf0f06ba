kernel void hash_chain(global const uint *seeds, global uint *hashes, int rounds) {
    index_t i = get_global_id(0);
    uint a = seeds[i], b = 0x9e3779b9, c = i, d = 0x7f4a7c15;
    for (int round = 0; round < rounds; round++) {
        a = b + rotate(a + ((b & c) | (~b & d)) + round, 7u);
        d = a + rotate(d + (a ^ b ^ c) + 0x5a827999, 12u);
        c = d + rotate(c + (a ^ (d | ~b)) + 0x6ed9eba1, 17u);
        b = c + rotate(b + ((c & a) | (d & ~a)), 22u);
    }
    hashes[i] = a ^ b ^ c ^ d;
}
