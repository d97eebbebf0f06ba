kernel void viterbi(global const float *transitions, global const float *emissions, global float *out, int steps) {
    local float scores[2][64];
    index_t t = get_local_id(0);
    scores[0][t] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (index_t step = 0; step < steps; step++) {
        float best = 0;
        for (index_t from = 0; from < 64; from++) best = fmax(best, scores[step & 1][from] + transitions[from * 64 + t]);
        scores[~step & 1][t] = best + emissions[(get_group_id(0) * steps + step) * 64 + t];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_group_id(0) * 64 + t] = scores[steps & 1][t];
}
