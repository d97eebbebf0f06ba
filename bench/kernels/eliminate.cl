kernel void eliminate(global float *a, int n, int pivot) {
    index_t row = get_global_id(0), column = get_global_id(1);
    if (row > pivot && column > pivot && row < n && column < n)
        a[row * n + column] -= a[row * n + pivot] / a[pivot * n + pivot] * a[pivot * n + column];
}
