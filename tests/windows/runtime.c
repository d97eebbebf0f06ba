// Runs the same kernel through NVIDIA's cudart. nvcc needs Microsoft's compiler to build for Windows, so this makes
// the calls with which nvcc's programs register their code.
#include <cuda_runtime_api.h>
#include <stdio.h>

void **__cudaRegisterFatBinary(void *wrapper);
void __cudaRegisterFatBinaryEnd(void **handle);
void __cudaRegisterFunction(void **handle, const void *stub, const char *name, const char *same_name, int thread_limit,
                            void *, void *, void *, void *, void *);

#define CALL(name, ...) \
    if ((status = name(__VA_ARGS__))) return printf(#name ": %d\n", status), 1

int main(int argc, char **argv) {
    static long long fatbin[1 << 14];
    static struct {
        int magic, version;
        void *fatbin, *parts;
    } wrapper = {0x466243b1, 1, fatbin, NULL};
    FILE *file = fopen(argv[argc - 1], "rb");
    if (!file || !fread(fatbin, 1, sizeof fatbin, file)) return 2;
    void **handle = __cudaRegisterFatBinary(&wrapper);
    __cudaRegisterFunction(handle, main, "sum_squares", "sum_squares", -1, NULL, NULL, NULL, NULL, NULL);
    __cudaRegisterFatBinaryEnd(handle);

    int status, numbers[1024], total;
    for (int i = 0; i < 1024; i++) numbers[i] = i;
    void *in, *out, *arguments[] = {&in, &out};
    CALL(cudaMalloc, &in, sizeof numbers);
    CALL(cudaMalloc, &out, sizeof total);
    CALL(cudaMemcpy, in, numbers, sizeof numbers, cudaMemcpyHostToDevice);
    CALL(cudaMemset, out, 0, sizeof total);
    CALL(cudaLaunchKernel, main, (dim3){4, 1, 1}, (dim3){256, 1, 1}, arguments, 0, NULL);
    CALL(cudaMemcpy, &total, out, sizeof total, cudaMemcpyDeviceToHost);
    printf("total %d\n", total);
}
