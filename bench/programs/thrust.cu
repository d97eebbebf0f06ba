// About a megabyte of PTX.
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>

struct ByLowByte {
    __device__ bool operator()(int a, int b) const { return (a & 255) < (b & 255); }
};

int use(int *keys, float *values, int n) {
    thrust::sort(thrust::device, keys, keys + n);
    thrust::sort_by_key(thrust::device, keys, keys + n, values);
    thrust::stable_sort(thrust::device, keys, keys + n, ByLowByte());
    thrust::inclusive_scan(thrust::device, values, values + n, values);
    return thrust::reduce(thrust::device, keys, keys + n);
}
