#define SIZE 256

kernel void bitonic(global const uint *in, global uint *out) {
    local uint keys[SIZE];
    index_t t = get_local_id(0), i = get_global_id(0);
    keys[t] = in[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (index_t run = 2; run <= SIZE; run *= 2)
        for (index_t distance = run / 2; distance > 0; distance /= 2) {
            index_t partner = t ^ distance;
            if (partner > t) {
                uint mine = keys[t], theirs = keys[partner];
                if ((mine > theirs) == ((t & run) == 0)) {
                    keys[t] = theirs;
                    keys[partner] = mine;
                }
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    out[i] = keys[t];
}
