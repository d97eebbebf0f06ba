extern "C" __global__ void quantise(const float *in, char *out, float scale, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = (int)fminf(fmaxf(rintf(in[i] * scale), -127.0f), 127.0f);
}
