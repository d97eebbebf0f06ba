kernel void crc32(global const uint *words, global uint *checksums, uint messages, uint length) {
    local uint table[256];
    index_t t = get_local_id(0), i = get_global_id(0);
    uint entry = t, crc = ~0u;
    for (int bit = 0; bit < 8; bit++) entry = entry & 1 ? entry >> 1 ^ 0xedb88320 : entry >> 1;
    table[t] = entry;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (index_t k = 0; k < length; k++) {
        crc ^= words[k * (index_t)messages + i];
        for (int byte = 0; byte < 4; byte++) crc = table[crc & 255] ^ crc >> 8;
    }
    checksums[i] = ~crc;
}
