kernel void hotspot(global const float *heat, global const float *power, global float *next, int width) {
    local float tile[18][18];
    index_t tx = get_local_id(0) + 1, ty = get_local_id(1) + 1, i = (get_global_id(1) + 1) * width + get_global_id(0) + 1;
    tile[ty][tx] = heat[i];
    if (tx == 1) tile[ty][0] = heat[i - 1];
    if (tx == 16) tile[ty][17] = heat[i + 1];
    if (ty == 1) tile[0][tx] = heat[i - width];
    if (ty == 16) tile[17][tx] = heat[i + width];
    barrier(CLK_LOCAL_MEM_FENCE);
    float around = tile[ty][tx - 1] + tile[ty][tx + 1] + tile[ty - 1][tx] + tile[ty + 1][tx];
    next[i] = tile[ty][tx] + 0.1f * (power[i] + around - 4 * tile[ty][tx]);
}
