kernel void floyd_warshall(global const int *in, global int *out, int n, int via) {
    index_t to = get_global_id(0);
    index_t from = get_global_id(1);
    if (from < n && to < n) out[from * n + to] = min(in[from * n + to], in[from * n + via] + in[via * n + to]);
}
