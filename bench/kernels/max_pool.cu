extern "C" __global__ void max_pool(const float *in, float *out, int width, int height, int count) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    int x = i % (width / 2), y = i / (width / 2) % (height / 2), channel = i / (width / 2) / (height / 2);
    const float *corner = in + (channel * height + 2 * y) * width + 2 * x;
    out[i] = fmaxf(fmaxf(corner[0], corner[1]), fmaxf(corner[width], corner[width + 1]));
}
