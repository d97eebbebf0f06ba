kernel void haversine(global const float *latitude, global const float *longitude, global float *distance, int n) {
    index_t i = get_global_id(0);
    if (i >= n) return;
    float north = sin((latitude[i] - 0.9f) / 2), east = sin((longitude[i] - 0.2f) / 2);
    distance[i] = 12742 * asin(sqrt(north * north + 0.6216f * cos(latitude[i]) * east * east));
}
