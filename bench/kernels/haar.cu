extern "C" __global__ void haar(const float *in, float *out) {
    __shared__ float data[512];
    unsigned t = threadIdx.x, first = blockIdx.x * 512;
    data[t] = in[first + t];
    data[t + 256] = in[first + t + 256];
    for (unsigned pairs = 256; pairs > 0; pairs /= 2) {
        __syncthreads();
        float a = t < pairs ? data[2 * t] : 0, b = t < pairs ? data[2 * t + 1] : 0;
        __syncthreads();
        if (t < pairs) {
            data[t] = 0.7071f * (a + b);
            out[first + pairs + t] = 0.7071f * (a - b);
        }
    }
    if (t == 0) out[first] = data[0];
}
