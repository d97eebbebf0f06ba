kernel void tridiagonal(global const float *diagonal, global float *values, int length, int n) {
    index_t i = get_global_id(0);
    if (i >= n) return;
    float previous = 0;
    for (index_t k = 0; k < length; k++) values[k * n + i] = previous = (values[k * n + i] + previous) / (2 + diagonal[k * n + i]);
    for (index_t k = length - 2; k >= 0; k--) values[k * n + i] = previous = values[k * n + i] + 0.3f * previous;
}
