kernel void forest(global const int *samples, global const int *features, global const int *limits, global int *votes) {
    index_t i = get_global_id(0);
    int total = 0;
    for (int tree = 0; tree < 8; tree++) {
        index_t node = 1;
        while (node < 256) node = 2 * node + (samples[8 * i + features[tree * 256 + node]] > limits[tree * 256 + node]);
        total += node & 1;
    }
    votes[i] = total;
}
