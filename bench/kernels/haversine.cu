extern "C" __global__ void haversine(const float *latitude, const float *longitude, float *distance, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float north = sinf((latitude[i] - 0.9f) / 2), east = sinf((longitude[i] - 0.2f) / 2);
    distance[i] = 12742 * asinf(sqrtf(north * north + 0.6216f * cosf(latitude[i]) * east * east));
}
