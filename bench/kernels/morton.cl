kernel void morton(global const float *points, global uint *codes, int n) {
    index_t i = get_global_id(0);
    if (i >= n) return;
    uint code = 0;
    for (index_t axis = 0; axis < 3; axis++) {
        uint bits = fmin(points[3 * i + axis] * 1024, 1023.0f);
        bits = (bits | bits << 16) & 0x030000ff;
        bits = (bits | bits << 8) & 0x0300f00f;
        bits = (bits | bits << 4) & 0x030c30c3;
        code |= ((bits | bits << 2) & 0x09249249) << axis;
    }
    codes[i] = code;
}
