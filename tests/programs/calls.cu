// Indirect calls and recursion.
#include <new>

#include "cases.h"

struct Shape {
    __device__ virtual int area() const = 0;
    __device__ virtual int2 corner(int scale) const { return {scale, int(threadIdx.x)}; }
    __device__ virtual ~Shape() {}
};

struct Square : Shape {
    int side;
    __device__ Square(int side) : side(side) {}
    __device__ int area() const override { return side * side; }
};

struct Counted {
    int *deaths;
    __device__ virtual ~Counted() { atomicAdd(deaths, 1); }
};

struct Triangle : Counted, Shape {
    int base, height;
    __device__ Triangle(int base, int height, int *counter) : base(base), height(height) { deaths = counter; }
    __device__ int area() const override { return base * height / 2; }
    __device__ int2 corner(int scale) const override { return {base * scale, height}; }
};

__global__ void create(Shape **shapes, int *deaths) {
    int t = threadIdx.x;
    shapes[t] = t % 3 ? static_cast<Shape *>(new Square(t)) : new Triangle(t, 7, deaths);
}

__global__ void measure(Shape **shapes, int *out) {
    Shape *shape = shapes[threadIdx.x];
    int2 corner = shape->corner(3);
    out[threadIdx.x] = shape->area() * 10000 + corner.x * 100 + corner.y;
    delete shape;
}

CASE(virtual_calls_across_kernels) {
    Device<Shape *> shapes(40);
    Device<int> out(40), deaths(1);
    create<<<1, 40>>>(shapes, deaths);
    measure<<<1, 40>>>(shapes, out);
    show("measures", out.read());
    show("triangles destroyed", deaths.read());
}

__device__ __noinline__ int area_of(const Shape *shape) { return shape->area(); }

__global__ void objects_in_every_space(int *out, void *storage) {
    __shared__ alignas(8) char shared[sizeof(Square)];
    Square local(threadIdx.x);
    if (threadIdx.x == 0) new (shared) Square(100), new (storage) Square(200);
    __syncthreads();
    const Shape *shapes[3] = {&local, (Square *)shared, (Square *)storage};
    out[threadIdx.x] = area_of(shapes[threadIdx.x % 3]);
}

CASE(virtual_calls_in_every_space) {
    Device<int> out(12);
    Device<char> storage(64);
    objects_in_every_space<<<1, 12>>>(out, storage);
    show("areas", out.read());
}

typedef int (*Operation)(int, int);
__device__ int sum(int a, int b) { return a + b; }
__device__ int product(int a, int b) { return a * b; }
__device__ int neighbour(int a, int) { return __shfl_xor_sync(~0u, a, 1); }
__device__ Operation table[] = {sum, product};
__constant__ Operation exported = neighbour;

__global__ void apply(Operation passed, int *out) {
    int t = threadIdx.x;
    out[t] = passed(table[scramble(t) % 2](t, 5), 0);
}

CASE(function_pointers) {
    Operation passed;
    CHECK(cudaMemcpyFromSymbol(&passed, exported, sizeof passed));
    Device<int> out(32);
    apply<<<1, 32>>>(passed, out);
    show("values", out.read());
}

__device__ __noinline__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ __noinline__ int collatz_odd(int n);
__device__ __noinline__ int collatz(int n) { return n == 1 ? 0 : 1 + (n % 2 ? collatz_odd(n) : collatz(n / 2)); }
__device__ __noinline__ int collatz_odd(int n) { return collatz(3 * n + 1); }

__device__ __noinline__ void merge_sort(int *keys, int n) {
    if (n < 2) return;
    int merged[16], half = n / 2;
    merge_sort(keys, half);
    merge_sort(keys + half, n - half);
    for (int i = 0, a = 0, b = half; i < n; i++)
        merged[i] = b == n || (a < half && keys[a] < keys[b]) ? keys[a++] : keys[b++];
    for (int i = 0; i < n; i++) keys[i] = merged[i];
}

__global__ void recurse(int *out) {
    int t = threadIdx.x, keys[16];
    for (int i = 0; i < 16; i++) keys[i] = scramble(t * 16 + i) % 100;
    merge_sort(keys, 1 + t % 16);
    out[t] = fibonacci(t % 15) * 10000 + collatz(1 + t % 8) * 100 + keys[t % 16 / 2];
}

CASE(recursion) {
    CHECK(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
    Device<int> out(40);
    recurse<<<1, 40>>>(out);
    show("values", out.read());
}

// Each level reads its caller's frame, so every frame must be real.
__device__ __noinline__ unsigned descend(int depth, const volatile unsigned *above) {
    volatile unsigned frame[8];
    for (int i = 0; i < 8; i++) frame[i] = above[7 - i] * 3 + depth;
    return depth == 0 ? frame[0] : descend(depth - 1, frame) ^ frame[depth % 8];
}

__global__ void deep(int depth, unsigned *out) {
    unsigned top[8] = {threadIdx.x, 1, 2, 3, 4, 5, 6, threadIdx.x * 7};
    out[threadIdx.x] = descend(depth, top);
}

CASE(recursion_within_the_default_stack) {
    size_t limit;
    CHECK(cudaDeviceGetLimit(&limit, cudaLimitStackSize));
    printf("default stack %zu\n", limit);
    Device<unsigned> out(8);
    deep<<<1, 8>>>(8, out);
    show("values", out.read());
}

CASE(recursion_within_a_raised_stack) {
    CHECK(cudaDeviceSetLimit(cudaLimitStackSize, 32 << 10));
    Device<unsigned> out(8);
    deep<<<1, 8>>>(300, out);
    show("values", out.read());
}

CASE(recursion_past_the_stack) {
    Device<unsigned> out(8);
    deep<<<1, 8>>>(1000000, out);
    cudaError_t status = cudaDeviceSynchronize();
    printf("failed: %d, sticky: %d\n", status != cudaSuccess, cudaDeviceSynchronize() == status);
}

__global__ void sized_at_run_time(int n, int *out) {
    int *squares = (int *)alloca(n * sizeof(int));
    for (int i = 0; i < n; i++) squares[i] = i * i;
    out[threadIdx.x] = squares[scramble(threadIdx.x) % n];
}

CASE(alloca) {
    Device<int> out(16);
    sized_at_run_time<<<1, 16>>>(20, out);
    show("values", out.read());
}
