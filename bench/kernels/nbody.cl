#define TILE 128

kernel void nbody(global const float4 *bodies, global float4 *acceleration, int n) {
    local float4 tile[TILE];
    index_t i = get_global_id(0), t = get_local_id(0);
    float4 self = bodies[i], sum = 0;
    for (index_t start = 0; start < n; start += TILE) {
        tile[t] = bodies[start + t];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int j = 0; j < TILE; j++) {
            float dx = tile[j].x - self.x, dy = tile[j].y - self.y, dz = tile[j].z - self.z;
            float inverse = rsqrt(dx * dx + dy * dy + dz * dz + 0.01f);
            float pull = tile[j].w * inverse * inverse * inverse;
            sum.x += dx * pull;
            sum.y += dy * pull;
            sum.z += dz * pull;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    acceleration[i] = sum;
}
