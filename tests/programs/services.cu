// What device code asks of the driver: printf, assert, trap and the heap.
#include <cassert>

#include "cases.h"

__global__ void print_integers(int i, long long big) {
    printf("%d %i %u %x %X %o|%5d|%-5d|%05d|%+d|% d|%.3d|%8.3d|%#x|%#o\n", i, i, i, i, i, i, i, i, i, -i, -i, i, i, -i, -i);
    printf("%hd %hu %hx %ld %lu %lld %llu %llx\n", (short)i, (short)i, 0x12345, (long)big, (long)big, big, big, big);
    printf("%c%c|%3c|%-3c|%%|%p|%p\n", 'o', 'k', 'r', 'l', (void *)0x1234abcd, (void *)0);
    printf("%d %lld %d %f %c %lld\n", 1, 2ll, 3, 4.0, '5', 6ll);
}

CASE(printf_integers) {
    print_integers<<<1, 1>>>(-42, -1234567890123ll);
    finish();
}

__global__ void print_floats(double x, float y, double zero) {
    printf("%f %e %E %g %G %a %A %lf\n", x, x, x, x, x * 1e20, x, x, x);
    printf("%.0f|%.10f|%12.3f|%-12.3f|%+012.3e|%#.0f|%#g|% f\n", y, y, y, y, y, y, y, -y);
    printf("%f %f %g %e %f\n", 1 / zero, -1 / zero, -zero, 5e-324, 1e22);
}

CASE(printf_floats) {
    print_floats<<<1, 1>>>(3.14159265358979, -2.5f, 0);
    finish();
}

__device__ char global_text[] = "global";
__constant__ char constant_text[] = "constant";

__global__ void print_strings(const char *argument, int pick) {
    printf("no arguments\n");
    printf("%s|%10s|%-10s|%.3s|%s|\n", "literal", "right", "left", "truncated", "");
    printf("%s %s %s\n", global_text, constant_text, argument);
    printf(pick ? "chosen at run time %d\n" : "not this %d\n", pick);
    printf("one line ");
    printf("in two calls, with UTF-8: \xc3\xa9\t\\\n");
    printf("%s\n", "%d is not expanded twice");
}

CASE(printf_strings) {
    Device<char> argument(std::vector<char>{'h', 'e', 'a', 'p', 0});
    print_strings<<<1, 1>>>(argument, 7);
    finish();
}

__global__ void print_stack_strings(int n) {
    __shared__ char shared[4];
    char local[8] = {};
    for (int i = 0; i < n; i++) shared[i] = local[i] = 'a' + i;
    shared[n] = 0;
    printf("%s %s\n", local, shared);
}

CASE(printf_local_and_shared_strings) {
    print_stack_strings<<<1, 1>>>(3);
    finish();
}

__global__ void print_oddities(const char *null) {
    printf("|%*d|%-*d|\n", 6, 42, 6, 42);
    printf("%s\n", null);
    int none = printf("none\n"), three = printf("%d %s %f\n", 1, "two", 3.0);
    printf("returned %d and %d\n", none, three);
}

CASE(printf_star_null_and_result) {
    print_oddities<<<1, 1>>>(nullptr);
    finish();
}

__global__ void print_lanes() {
    if (threadIdx.x % 3 == 0) printf("lane %d\n", threadIdx.x);
}

__global__ void print_everywhere() { printf("%s %d\n", "same", 7); }

CASE(printf_order) {
    printf("host first\n");
    print_lanes<<<1, 32>>>();
    print_everywhere<<<3, 40>>>();
    finish();
    printf("host last\n");
}

static void report_sticky_error() {
    printf("launch %d\n", cudaGetLastError());
    fflush(stdout);
    printf("synchronize %d\n", cudaDeviceSynchronize());
    void *memory;
    printf("malloc %d\n", cudaMalloc(&memory, 4));
    printf("synchronize again %d\n", cudaDeviceSynchronize());
}

__global__ void checked(int *out, unsigned bad) {
    assert(blockIdx.x * blockDim.x + threadIdx.x != bad && "reached the bad thread");
    __syncthreads();
    out[threadIdx.x] = 1;
}

CASE(assert_that_holds) {
    Device<int> out(64);
    checked<<<2, 64>>>(out, 1000);
    show_digest("out", out.read());
}

CASE(assert_that_fails) {
    dup2(STDOUT_FILENO, STDERR_FILENO);
    Device<int> out(64);
    checked<<<2, 64>>>(out, 70);
    report_sticky_error();
}

__device__ __noinline__ void give_up_if(bool hopeless) {
    if (hopeless) __trap();
}

// The loop ends only by the trap.
__global__ void trap_in_loop(volatile int *never) {
    for (int i = 0; *never == 0; i++) {
        give_up_if(i == 3 && threadIdx.x == 37);
        __syncthreads();
    }
}

CASE(trap) {
    Device<int> never(1);
    trap_in_loop<<<2, 64>>>(never);
    report_sticky_error();
}

__global__ void allocate(int **blocks) {
    int i = blockIdx.x * blockDim.x + threadIdx.x, n = 1 + scramble(i) % 50;
    blocks[i] = (int *)malloc(n * sizeof(int));
    for (int j = 0; j < n; j++) blocks[i][j] = i + j;
}

__global__ void sum_and_free(int **blocks, int *sums, int count) {
    int i = count - 1 - (blockIdx.x * blockDim.x + threadIdx.x), n = 1 + scramble(i) % 50;
    for (int j = 0; j < n; j++) sums[i] += blocks[i][j];
    sums[i] += (size_t)blocks[i] % 16;
    free(blocks[i]);
    free(nullptr);
}

CASE(malloc_across_kernels) {
    Device<int *> blocks(1024);
    Device<int> sums(1024);
    for (int round = 0; round < 3; round++) {
        allocate<<<8, 128>>>(blocks);
        sum_and_free<<<16, 64>>>(blocks, sums, 1024);
    }
    show_digest("sums", sums.read());
}

__global__ void churn(size_t size, int rounds, int *successes) {
    for (int i = 0; i < rounds; i++) {
        volatile char *block = (char *)malloc(size);
        if (!block) continue;
        block[0] = block[size - 1] = 1;
        atomicAdd(successes, block[0]);
        free((void *)block);
    }
}

CASE(malloc_reuses_and_runs_out) {
    size_t limit;
    CHECK(cudaDeviceGetLimit(&limit, cudaLimitMallocHeapSize));
    printf("default heap %zu\n", limit);
    Device<int> successes(3);
    churn<<<1, 1>>>(1 << 20, 100, successes);
    churn<<<2, 64>>>(1000, 200, successes + 1);
    churn<<<1, 1>>>(64 << 20, 1, successes + 2);
    show("successes", successes.read());
}

CASE(malloc_from_a_larger_heap) {
    CHECK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 128 << 20));
    Device<int> successes(1);
    churn<<<1, 1>>>(64 << 20, 2, successes);
    show("successes", successes.read());
}

struct Node {
    int value;
    Node *next;
};

__global__ void lists(int *out) {
    Node *head = nullptr;
    for (unsigned i = 0; i <= threadIdx.x % 7; i++) head = new Node{int(i * threadIdx.x), head};
    int *copy = new int[8]();
    for (int i = 0; head; i++) {
        Node *next = head->next;
        memcpy(copy + i, &head->value, sizeof(int));
        delete head;
        head = next;
    }
    for (int i = 0; i < 8; i++) out[threadIdx.x] += copy[i] * (i + 1);
    delete[] copy;
}

CASE(new_and_delete) {
    Device<int> out(40);
    lists<<<1, 40>>>(out);
    show("out", out.read());
}
