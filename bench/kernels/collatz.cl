kernel void collatz(global uint *steps, uint n) {
    index_t i = get_global_id(0);
    if (i >= n) return;
    uint value = i + 1, count = 0;
    for (; value != 1; count++) value = value % 2 ? 3 * value + 1 : value / 2;
    steps[i] = count;
}
