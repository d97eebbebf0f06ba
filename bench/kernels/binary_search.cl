kernel void binary_search(global const int *sorted, int length, global const int *keys, global int *places, int n) {
    index_t i = get_global_id(0);
    if (i >= n) return;
    int key = keys[i];
    index_t low = 0, high = length;
    while (low < high) {
        index_t middle = (low + high) / 2;
        if (sorted[middle] < key) low = middle + 1;
        else high = middle;
    }
    places[i] = low;
}
