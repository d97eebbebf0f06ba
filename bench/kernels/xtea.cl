kernel void xtea(global uint2 *blocks, global const uint *key, int n) {
    index_t i = get_global_id(0);
    if (i >= n) return;
    uint a = blocks[i].x, b = blocks[i].y, sum = 0;
    for (int round = 0; round < 32; round++) {
        a += ((b << 4 ^ b >> 5) + b) ^ (sum + key[sum & 3]);
        sum += 0x9e3779b9;
        b += ((a << 4 ^ a >> 5) + a) ^ (sum + key[sum >> 11 & 3]);
    }
    blocks[i].x = a;
    blocks[i].y = b;
}
