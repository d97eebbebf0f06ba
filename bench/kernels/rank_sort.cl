kernel void rank_sort(global const uint *in, global uint *out) {
    local uint keys[128];
    index_t t = get_local_id(0);
    uint key = keys[t] = in[get_group_id(0) * 128 + t];
    barrier(CLK_LOCAL_MEM_FENCE);
    int rank = 0;
    for (index_t j = 0; j < 128; j++) rank += keys[j] < key || (keys[j] == key && j < t);
    out[get_group_id(0) * 128 + rank] = key;
}
