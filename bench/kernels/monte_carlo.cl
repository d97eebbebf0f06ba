kernel void monte_carlo(global uint *hits, int samples) {
    index_t id = get_global_id(0);
    ulong state = (id + 1) * 0x9e3779b97f4a7c15ul;
    uint inside = 0;
    for (int i = 0; i < samples; i++) {
        state = state * 6364136223846793005ul + 1442695040888963407ul;
        uint x = state >> 49, y = state >> 34 & 0x7fff;
        inside += x * x + y * y < 1u << 30;
    }
    atomic_add(hits, inside);
}
