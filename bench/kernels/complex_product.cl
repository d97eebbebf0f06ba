kernel void complex_product(global const float2 *a, global const float2 *b, global float2 *out, uint n) {
    index_t i = get_global_id(0);
    if (i >= n) return;
    float2 p = a[i], q = b[i];
    out[i].x = p.x * q.x - p.y * q.y;
    out[i].y = p.x * q.y + p.y * q.x;
}
