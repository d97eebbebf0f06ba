extern "C" __global__ void eliminate(float *a, int n, int pivot) {
    int row = blockIdx.x * blockDim.x + threadIdx.x, column = blockIdx.y * blockDim.y + threadIdx.y;
    if (row > pivot && column > pivot && row < n && column < n)
        a[row * n + column] -= a[row * n + pivot] / a[pivot * n + pivot] * a[pivot * n + column];
}
