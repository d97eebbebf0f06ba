kernel void bias_gelu(global float *x, global const float *bias, int n, int channels) {
    index_t i = get_global_id(0);
    if (i < n) {
        float v = x[i] + bias[i % channels];
        x[i] = 0.5f * v * (1 + tanh(0.7978846f * (v + 0.044715f * v * v * v)));
    }
}
