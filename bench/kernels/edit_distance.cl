kernel void edit_distance(global const int *words, global const int *pattern, global int *distances, int n) {
    index_t i = get_global_id(0);
    if (i >= n) return;
    int row[13];
    for (int j = 0; j <= 12; j++) row[j] = j;
    for (index_t k = 0; k < 16; k++) {
        int letter = words[k * n + i], diagonal = row[0]++;
        for (int j = 1; j <= 12; j++) {
            int best = min(min(row[j], row[j - 1]) + 1, diagonal + (letter != pattern[j - 1]));
            diagonal = row[j];
            row[j] = best;
        }
    }
    distances[i] = row[12];
}
