extern "C" __global__ void find_text(const char *text, const char *word, int *count, int length) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, k = 0;
    while (k < length && text[i + k] == word[k]) k++;
    if (k == length) atomicAdd(count, 1);
}
