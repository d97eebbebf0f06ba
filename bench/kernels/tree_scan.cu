extern "C" __global__ void tree_scan(const int *in, int *out) {
    __shared__ int part[512];
    int t = threadIdx.x, first = blockIdx.x * 512, span = 1;
    part[2 * t] = in[first + 2 * t], part[2 * t + 1] = in[first + 2 * t + 1];
    for (int active = 256; active > 0; active >>= 1, span *= 2) {
        __syncthreads();
        if (t < active) part[span * (2 * t + 2) - 1] += part[span * (2 * t + 1) - 1];
    }
    if (t == 0) part[511] = 0;
    for (int active = 1; active < 512; active *= 2) {
        span >>= 1;
        __syncthreads();
        if (t < active) {
            int left = span * (2 * t + 1) - 1, right = left + span;
            int value = part[left];
            part[left] = part[right];
            part[right] += value;
        }
    }
    __syncthreads();
    out[first + 2 * t] = part[2 * t], out[first + 2 * t + 1] = part[2 * t + 1];
}
