extern "C" __global__ void seven(int *word) { *word = 7; }
