__device__ float sigmoid(float x) { return 1 / (1 + expf(-x)); }

extern "C" __global__ void lstm_cell(const float *gates, float *cells, float *out, int width) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, at = i / width * 4 * width + i % width;
    float cell = sigmoid(gates[at]) * cells[i] + sigmoid(gates[at + width]) * tanhf(gates[at + 2 * width]);
    cells[i] = cell;
    out[i] = sigmoid(gates[at + 3 * width]) * tanhf(cell);
}
