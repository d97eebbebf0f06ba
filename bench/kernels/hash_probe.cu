extern "C" __global__ void hash_probe(const unsigned *table, const unsigned *keys, unsigned *steps, unsigned mask, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned key = keys[i], slot = key * 2654435761u >> 12 & mask, taken = 0;
    while (table[slot] != 0 && table[slot] != key) slot = (slot + 1) & mask, taken++;
    steps[i] = taken;
}
