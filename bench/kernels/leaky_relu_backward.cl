kernel void leaky_relu_backward(global const float *x, global const float *gradient, global float *out, int n) {
    index_t i = get_global_id(0);
    if (i < n) out[i] = x[i] > 0 ? gradient[i] : 0.01f * gradient[i];
}
