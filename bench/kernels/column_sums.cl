kernel void column_sums(global const float *matrix, global float *sums, int rows, int columns) {
    index_t column = get_global_id(0);
    if (column >= columns) return;
    float sum = 0;
    for (index_t row = 0; row < rows; row++) sum += matrix[row * columns + column];
    sums[column] = sum;
}
