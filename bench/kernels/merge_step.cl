kernel void merge_step(global uint *keys, int distance, int run) {
    index_t i = get_global_id(0), other = i ^ distance;
    if (other > i) {
        uint a = keys[i], b = keys[other];
        if (((i & run) == 0) == (a > b)) keys[i] = b, keys[other] = a;
    }
}
