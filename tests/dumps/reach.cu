// Kernels that reach memory in every way that a dump must follow. An argument chooses a harder case.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

constexpr int N = 64;

struct Node {
    int value;
    Node *next;
};

struct Job {
    int scale;
    const int *in;
    int *out;
};

struct Shape {
    __device__ virtual int area(int side) const = 0;
};
struct Square : Shape {
    __device__ int area(int side) const override { return side * side; }
};
struct Triangle : Shape {
    __device__ int area(int side) const override { return side * side / 2; }
};

__constant__ int weights[4];
__device__ int total = 100;
__device__ int *sink;
__managed__ int shared_with_host = 5;

extern "C" {
__global__ void interior(int *middle) { middle[int(threadIdx.x) - 8] += 1000 + threadIdx.x; }

__global__ void in_struct(Job job) { job.out[threadIdx.x] = job.in[threadIdx.x] * job.scale; }

__global__ void from_end(int *end) { end[-1 - int(threadIdx.x)] ^= 0x55; }

__global__ void reverse_list(Node **head) {
    Node *reversed = nullptr;
    for (Node *node = *head, *next; node; reversed = node, node = next) {
        next = node->next;
        node->next = reversed;
        node->value *= 2;
    }
    *head = reversed;
}

__global__ void variables() {
    sink[threadIdx.x] += weights[threadIdx.x % 4] + shared_with_host;
    atomicAdd(&total, threadIdx.x);
}

__global__ void host_memory(const int *pinned, int *managed) {
    extern __shared__ int tile[];
    tile[threadIdx.x] = pinned[threadIdx.x];
    __syncthreads();
    managed[threadIdx.x] = tile[N - 1 - threadIdx.x];
}

__global__ void virtual_calls(int *out) {
    Square square;
    Triangle triangle;
    const Shape *volatile shape = threadIdx.x % 2 ? static_cast<const Shape *>(&square) : &triangle;
    out[threadIdx.x] = shape->area(threadIdx.x);
}

__global__ void approximate(float *out) { out[threadIdx.x] = __sinf(threadIdx.x * 0.02f) + __expf(threadIdx.x * 0.1f); }

__global__ void count(int *counter) { atomicAdd(counter, 1); }

__global__ void await_host(volatile int *flag) {
    while (!*flag) {}
}

__global__ void fail() { __trap(); }

#ifdef PRINTS
__global__ void greet() { printf("device\n"); }
#endif
}

static int *numbers() {
    int host[2 * N], *device;
    for (int i = 0; i < 2 * N; i++) host[i] = i;
    cudaMalloc(&device, sizeof host);
    cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice);
    return device;
}

static void show(const char *name, const int *device) {
    int host[2 * N], sum = 0;
    cudaError_t status = cudaMemcpy(host, device, sizeof host, cudaMemcpyDefault);
    for (int i = 0; i < 2 * N; i++) sum += host[i] * (i + 1);
    printf("%s: %s, %d\n", name, cudaGetErrorName(status), status ? 0 : sum);
}

static void pointers() {
    int *a = numbers(), *b = numbers(), *c = numbers(), *pinned, *managed;
    interior<<<1, N>>>(a + 20);
    in_struct<<<1, N>>>(Job{3, a, b + 1});
    from_end<<<1, N>>>(b + 2 * N);
    show("pointers", b);

    Node *list = nullptr, **head;
    for (int i = 1; i <= 3; i++) {
        Node node{i, list};
        cudaMalloc(&list, sizeof node);
        cudaMemcpy(list, &node, sizeof node, cudaMemcpyHostToDevice);
    }
    cudaMalloc(&head, sizeof list);
    cudaMemcpy(head, &list, sizeof list, cudaMemcpyHostToDevice);
    reverse_list<<<1, 1>>>(head);

    const int host_weights[4] = {10, 20, 30, 40};
    cudaMemcpyToSymbol(weights, host_weights, sizeof host_weights);
    cudaMemcpyToSymbol(sink, &c, sizeof c);
    shared_with_host = 7;
    variables<<<1, N>>>();
    show("variables", c);

    cudaMallocHost(&pinned, N * sizeof(int));
    cudaMallocManaged(&managed, 2 * N * sizeof(int));
    for (int i = 0; i < N; i++) pinned[i] = i * i, managed[N + i] = 0;
    host_memory<<<1, N, N * sizeof(int)>>>(pinned, managed);
    show("host memory", managed);

    virtual_calls<<<1, N>>>(a);
    show("virtual calls", a);
    approximate<<<1, N>>>(reinterpret_cast<float *>(b));
    cudaDeviceSynchronize();
}

static void threads(int *counter) {
    std::vector<std::thread> all;
    for (int i = 0; i < 4; i++)
        all.emplace_back([=] {
            for (int j = 0; j < 10; j++) {
                count<<<1, N, 0, cudaStreamPerThread>>>(counter);
                cudaMemsetAsync(counter + 1 + i, j, sizeof(int), cudaStreamPerThread);
            }
            cudaStreamSynchronize(cudaStreamPerThread);
        });
    for (auto &thread : all) thread.join();
}

static void graph(int *counter) {
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
    count<<<1, N, 0, cudaStreamPerThread>>>(counter);
    cudaStreamEndCapture(cudaStreamPerThread, &graph);
    cudaGraphInstantiateWithFlags(&executable, graph, 0);
    cudaGraphLaunch(executable, cudaStreamPerThread);
}

int main(int argc, char **argv) {
    if (argc < 2) return pointers(), 0;
    auto is = [&](const char *name) { return !strcmp(argv[1], name); };
    int *counter = numbers(), *flag;
    count<<<1, N>>>(counter);
    if (is("crash")) abort();
    if (is("threads")) threads(counter);
    if (is("graph")) graph(counter);
    if (is("trap")) fail<<<1, 1>>>();
    if (is("wait")) {
        cudaMallocHost(&flag, sizeof *flag);
        *flag = 0;
        await_host<<<1, 1>>>(flag);
        *static_cast<volatile int *>(flag) = 1;
    }
#ifdef PRINTS
    greet<<<1, 1>>>();
    printf("host\n");
#endif
    show(argv[1], counter);
}
