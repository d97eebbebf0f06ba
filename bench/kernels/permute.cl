kernel void permute(global const int *in, global int *out, int heads, int steps, int width) {
    index_t i = get_global_id(0), d = i % width, t = i / width % steps, h = i / (width * steps) % heads, b = i / (width * steps * heads);
    out[i] = in[((b * steps + t) * heads + h) * width + d];
}
