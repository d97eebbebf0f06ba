extern "C" __global__ void rotate_image(cudaTextureObject_t image, float *out, int side) {
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    out[y * side + x] = tex2D<float>(image, 0.875f * x + 0.25f * y, 0.875f * y - 0.25f * x + 40);
}
