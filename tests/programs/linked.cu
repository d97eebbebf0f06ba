// nvcc: -rdc=true linked/other.cu
// Separate compilation: the driver links the PTX of both files.
#include "cases.h"

extern __device__ int shared_counter;
extern __constant__ int other_table[4];
extern __device__ int (*other_callback)(int);
__device__ int scaled(int value);
__device__ int rotate_through_shared(int value);
__global__ void other_kernel(int *out);

// The other file has its own variable and function of these names, and its own copy of the template.
static __device__ int private_value = 1;
static __device__ __noinline__ int private_function() { return private_value; }
template <class T> __device__ __noinline__ T twice(T value) { return value + value; }

__device__ int defined_here(int value) { return value + private_function(); }

__global__ void call_across(int *out) {
    int t = threadIdx.x;
    atomicAdd(&shared_counter, 1);
    out[t] = rotate_through_shared(scaled(t) + other_table[t % 4] + twice(t) + other_callback(t));
}

CASE(calls_and_variables) {
    Device<int> out(8);
    call_across<<<1, 8>>>(out);
    show("from this file", out.read());
    other_kernel<<<1, 8>>>(out);
    show("from the other", out.read());
}

CASE(symbols) {
    int value = 50;
    CHECK(cudaMemcpyToSymbol(private_value, &value, sizeof value));
    case_calls_and_variables();
    CHECK(cudaMemcpyFromSymbol(&value, shared_counter, sizeof value));
    printf("counter %d\n", value);
}
