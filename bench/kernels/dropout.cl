kernel void dropout(global const float *in, global float *out, global uchar *kept, int n) {
    index_t i = get_global_id(0);
    if (i >= n) return;
    uint h = (uint)i * 0x9e3779b9u;
    h = (h ^ h >> 15) * 0x85ebca6bu;
    bool keep = h >> 8 > 1677721;
    kept[i] = keep;
    out[i] = keep ? in[i] * 1.111f : 0;
}
