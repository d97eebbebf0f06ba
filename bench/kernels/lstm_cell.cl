float sigmoid(float x) { return 1 / (1 + exp(-x)); }

kernel void lstm_cell(global const float *gates, global float *cells, global float *out, int width) {
    index_t i = get_global_id(0), at = i / width * 4 * width + i % width;
    float cell = sigmoid(gates[at]) * cells[i] + sigmoid(gates[at + width]) * tanh(gates[at + 2 * width]);
    cells[i] = cell;
    out[i] = sigmoid(gates[at + 3 * width]) * tanh(cell);
}
