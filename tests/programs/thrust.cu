// Thrust's and CUB's device-wide algorithms, whose blocks wait on each other.
#include <thrust/copy.h>
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_segmented_reduce.cuh>

#include "cases.h"

const int N = 100003;

static std::vector<int> below(unsigned limit) {
    return tabulate<int>(N, [=](unsigned i) { return scramble(i) % limit; });
}

static std::vector<int> runs() {
    return tabulate<int>(N, [](unsigned i) { return scramble(i / 7) % 3; });
}

CASE(radix_sort) {
    Device<int> keys(tabulate<int>(N, scramble));
    thrust::sort(thrust::device, keys.pointer, keys + 1000);
    show_digest("one block", keys.read());
    thrust::sort(thrust::device, keys.pointer, keys + N);
    show_digest("many blocks", keys.read());
}

CASE(radix_sort_by_key) {
    Device<float> keys(tabulate<float>(N, [](unsigned i) { return int(scramble(i) % 2000) - 999.5f; }));
    Device<int> values(tabulate<int>(N, [](unsigned i) { return i; }));
    thrust::stable_sort_by_key(thrust::device, keys.pointer, keys + N, values.pointer);
    show_digest("keys", keys.read());
    show_digest("values", values.read());
}

struct ByLowByte {
    __device__ bool operator()(int a, int b) const { return (a & 255) < (b & 255); }
};

CASE(merge_sort) {
    Device<int> keys(below(1 << 30));
    thrust::stable_sort(thrust::device, keys.pointer, keys + N, ByLowByte());
    show_digest("keys", keys.read());
}

CASE(scan) {
    Device<int> values(below(100));
    thrust::inclusive_scan(thrust::device, values.pointer, values + N, values.pointer);
    show_digest("inclusive", values.read());
    Device<double> wide(tabulate<double>(N, scramble));
    thrust::exclusive_scan(thrust::device, wide.pointer, wide + N, wide.pointer, 0.5);
    show_digest("exclusive", wide.read());
}

CASE(reduce) {
    Device<int> values(below(1 << 30));
    printf("%lld\n", thrust::reduce(thrust::device, values.pointer, values + N, 0ll));
}

struct IsOdd {
    __device__ bool operator()(int value) const { return value % 2; }
};

CASE(select) {
    Device<int> values(below(1000)), odd(N), repeated(runs());
    printf("%td odd\n", thrust::copy_if(thrust::device, values.pointer, values + N, odd.pointer, IsOdd()) - odd);
    show_digest("odd", odd.read());
    ptrdiff_t count = thrust::unique(thrust::device, repeated.pointer, repeated + N) - repeated;
    auto unique = repeated.read();
    unique.resize(count);
    show_digest("unique", unique);
}

CASE(reduce_by_key) {
    Device<int> keys(runs()), values(below(100)), distinct(N), sums(N);
    auto ends =
        thrust::reduce_by_key(thrust::device, keys.pointer, keys + N, values.pointer, distinct.pointer, sums.pointer);
    printf("%td runs\n", ends.first - distinct);
    show_digest("keys", distinct.read());
    show_digest("sums", sums.read());
}

// CUB's algorithms are called twice: to size their storage, then to run.
template <class F> void with_storage(F algorithm) {
    size_t bytes = 0;
    CHECK(algorithm(nullptr, bytes));
    Device<char> storage(bytes);
    CHECK(algorithm(storage.pointer, bytes));
    finish();
}

CASE(cub_histogram_and_segments) {
    Device<int> values(below(1000)), bins(10), sums(9);
    Device<int> starts(tabulate<int>(10, [](unsigned i) { return i * i * 1000; }));
    with_storage([&](void *storage, size_t &bytes) {
        return cub::DeviceHistogram::HistogramEven(storage, bytes, values.pointer, bins.pointer, 11, 0, 1000, N);
    });
    with_storage([&](void *storage, size_t &bytes) {
        return cub::DeviceSegmentedReduce::Sum(storage, bytes, values.pointer, sums.pointer, 9, starts.pointer, starts + 1);
    });
    show("bins", bins.read());
    show("sums", sums.read());
}

__global__ void sort_then_scan(int *values) {
    using Sort = cub::BlockRadixSort<int, 128, 4>;
    using Scan = cub::BlockScan<int, 128>;
    __shared__ union {
        Sort::TempStorage sort;
        Scan::TempStorage scan;
    } storage;
    int items[4];
    values += blockIdx.x * 512 + threadIdx.x * 4;
    memcpy(items, values, sizeof items);
    Sort(storage.sort).SortDescending(items);
    __syncthreads();
    Scan(storage.scan).ExclusiveSum(items, items);
    memcpy(values, items, sizeof items);
}

CASE(cub_block_algorithms) {
    Device<int> values(below(100000));
    sort_then_scan<<<N / 512, 128>>>(values);
    show_digest("values", values.read());
}
