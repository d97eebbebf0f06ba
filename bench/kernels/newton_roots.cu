extern "C" __global__ void newton_roots(const float *in, float *out, int steps, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float target = in[i], root = 1;
    for (int step = 0; step < steps; step++) root -= (root * root * root - target) / (3 * root * root);
    out[i] = root;
}
