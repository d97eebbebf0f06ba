extern "C" __global__ void floyd_warshall(const int *in, int *out, int n, int via) {
    int to = blockIdx.x * blockDim.x + threadIdx.x;
    int from = blockIdx.y * blockDim.y + threadIdx.y;
    if (from < n && to < n) out[from * n + to] = min(in[from * n + to], in[from * n + via] + in[via * n + to]);
}
