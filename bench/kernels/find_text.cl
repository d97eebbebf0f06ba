kernel void find_text(global const char *text, global const char *word, global int *count, int length) {
    index_t i = get_global_id(0), k = 0;
    while (k < length && text[i + k] == word[k]) k++;
    if (k == length) atomic_add(count, 1);
}
