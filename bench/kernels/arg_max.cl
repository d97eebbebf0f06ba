kernel void arg_max(global const uint *in, global uint *places, int columns) {
    local uint best[64], where[64];
    index_t t = get_local_id(0), first = get_group_id(0) * columns;
    uint value = 0, place = 0;
    for (index_t i = t; i < columns; i += 64)
        if (in[first + i] > value) value = in[first + i], place = i;
    best[t] = value;
    where[t] = place;
    for (int step = 32; step > 0; step /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (t < step && best[t + step] > best[t]) best[t] = best[t + step], where[t] = where[t + step];
    }
    if (t == 0) places[get_group_id(0)] = where[0];
}
