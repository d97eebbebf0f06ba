kernel void binomial(global const float *prices, global float *values) {
    local float tree[129];
    index_t t = get_local_id(0);
    tree[t] = fmax(prices[get_group_id(0)] * (0.5f + t / 128.0f) - 0.5f, 0.0f);
    if (t == 0) tree[128] = 0;
    for (int step = 127; step > 0; step--) {
        barrier(CLK_LOCAL_MEM_FENCE);
        float value = 0.51f * tree[t] + 0.48f * tree[t + 1];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t < step) tree[t] = value;
    }
    if (t == 0) values[get_group_id(0)] = tree[0];
}
