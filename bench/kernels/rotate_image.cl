constant sampler_t LINEAR = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

kernel void rotate_image(read_only image2d_t image, global float *out, int side) {
    index_t x = get_global_id(0), y = get_global_id(1);
    out[y * side + x] = read_imagef(image, LINEAR, (float2)(0.875f * x + 0.25f * y, 0.875f * y - 0.25f * x + 40)).x;
}
