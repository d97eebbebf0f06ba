__device__ int shared_counter = 1000;
__constant__ int other_table[4] = {10000, 20000, 30000, 40000};
__device__ int defined_here(int value);
__device__ int (*other_callback)(int) = defined_here;

static __device__ int private_value = 100;
static __device__ __noinline__ int private_function() { return private_value++; }
template <class T> __device__ __noinline__ T twice(T value) { return value + value; }

__device__ int scaled(int value) { return twice(value) * private_value; }

__device__ int rotate_through_shared(int value) {
    __shared__ int ring[8];
    ring[threadIdx.x] = value;
    __syncthreads();
    return ring[(threadIdx.x + 1) % 8];
}

__global__ void other_kernel(int *out) {
    out[threadIdx.x] = defined_here(shared_counter) + (threadIdx.x == 3 ? private_function() : 0);
}
