extern "C" __global__ void permute(const int *in, int *out, int heads, int steps, int width) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, d = i % width, t = i / width % steps, h = i / (width * steps) % heads, b = i / (width * steps * heads);
    out[i] = in[((b * steps + t) * heads + h) * width + d];
}
