__device__ unsigned rotate_left(unsigned x, int by) { return x << by | x >> (32 - by); }

extern "C" __global__ void hash_chain(const unsigned *seeds, unsigned *hashes, int rounds) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned a = seeds[i], b = 0x9e3779b9, c = i, d = 0x7f4a7c15;
    for (int round = 0; round < rounds; round++) {
        a = b + rotate_left(a + ((b & c) | (~b & d)) + round, 7);
        d = a + rotate_left(d + (a ^ b ^ c) + 0x5a827999, 12);
        c = d + rotate_left(c + (a ^ (d | ~b)) + 0x6ed9eba1, 17);
        b = c + rotate_left(b + ((c & a) | (d & ~a)), 22);
    }
    hashes[i] = a ^ b ^ c ^ d;
}
