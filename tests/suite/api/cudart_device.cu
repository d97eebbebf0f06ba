// The device side of cudart_host.cpp.
extern "C" {
__device__ int base = 40;
__global__ void offset(int *out, int amount) { *out = base + amount; }
}
