kernel void adam(global float *weights, global const float *gradients, global float *mean, global float *variance,
                 float rate, int n) {
    for (index_t i = get_global_id(0); i < n; i += get_global_size(0)) {
        float g = gradients[i], m = 0.9f * mean[i] + 0.1f * g, v = 0.999f * variance[i] + 0.001f * g * g;
        mean[i] = m;
        variance[i] = v;
        weights[i] -= rate * m / (sqrt(v) + 1e-8f);
    }
}
