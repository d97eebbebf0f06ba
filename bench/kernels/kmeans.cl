kernel void kmeans(global const int *points, global const int *centres, global int *nearest, int n, int k,
                   int dimensions) {
    index_t i = get_global_id(0);
    if (i >= n) return;
    int best = 0, shortest = 0x7fffffff;
    for (index_t centre = 0; centre < k; centre++) {
        int distance = 0;
        for (index_t d = 0; d < dimensions; d++) {
            int difference = points[d * n + i] - centres[centre * dimensions + d];
            distance += difference * difference;
        }
        if (distance < shortest) shortest = distance, best = centre;
    }
    nearest[i] = best;
}
