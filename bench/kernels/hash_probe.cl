kernel void hash_probe(global const unsigned *table, global const unsigned *keys, global unsigned *steps, unsigned mask, int n) {
    index_t i = get_global_id(0);
    if (i >= n) return;
    unsigned key = keys[i], slot = key * 2654435761u >> 12 & mask, taken = 0;
    while (table[slot] != 0 && table[slot] != key) slot = (slot + 1) & mask, taken++;
    steps[i] = taken;
}
