kernel void newton_roots(global const float *in, global float *out, int steps, int n) {
    index_t i = get_global_id(0);
    if (i >= n) return;
    float target = in[i], root = 1;
    for (index_t step = 0; step < steps; step++) root -= (root * root * root - target) / (3 * root * root);
    out[i] = root;
}
