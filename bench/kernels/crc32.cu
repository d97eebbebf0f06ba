extern "C" __global__ void crc32(const unsigned *words, unsigned *checksums, unsigned messages, unsigned length) {
    __shared__ unsigned table[256];
    unsigned entry = threadIdx.x, i = blockIdx.x * blockDim.x + threadIdx.x, crc = ~0u;
    for (int bit = 0; bit < 8; bit++) entry = entry & 1 ? entry >> 1 ^ 0xedb88320 : entry >> 1;
    table[threadIdx.x] = entry;
    __syncthreads();
    for (unsigned k = 0; k < length; k++) {
        crc ^= words[k * messages + i];
        for (int byte = 0; byte < 4; byte++) crc = table[crc & 255] ^ crc >> 8;
    }
    checksums[i] = ~crc;
}
