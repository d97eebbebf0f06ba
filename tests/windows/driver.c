// Runs the kernel in the fatbin that its argument names. It imports nvcuda.dll, or with -DLOAD calls LoadLibrary.
#include <cuda.h>
#include <stdio.h>
#include <windows.h>

#ifdef LOAD
#define SYMBOL(name) #name
#define FUNCTION(name) ((__typeof__(&name))(void *)GetProcAddress(LoadLibraryA("nvcuda.dll"), SYMBOL(name)))
#else
#define FUNCTION(name) name
#endif
#define CALL(name, ...) \
    if ((status = FUNCTION(name)(__VA_ARGS__))) return printf(#name ": %d\n", status), 1

int main(int argc, char **argv) {
    int status, numbers[1024], total;
    for (int i = 0; i < 1024; i++) numbers[i] = i;
    CUcontext context;
    CUmodule module;
    CUfunction kernel;
    CUdeviceptr in, out;
    void *arguments[] = {&in, &out};
    CALL(cuInit, 0);
    CALL(cuDevicePrimaryCtxRetain, &context, 0);
    CALL(cuCtxSetCurrent, context);
    CALL(cuModuleLoad, &module, argv[argc - 1]);
    CALL(cuModuleGetFunction, &kernel, module, "sum_squares");
    CALL(cuMemAlloc, &in, sizeof numbers);
    CALL(cuMemAlloc, &out, sizeof total);
    CALL(cuMemcpyHtoD, in, numbers, sizeof numbers);
    CALL(cuMemsetD32, out, 0, 1);
    CALL(cuLaunchKernel, kernel, 4, 1, 1, 256, 1, 1, 0, NULL, arguments, NULL);
    CALL(cuMemcpyDtoH, &total, out, sizeof total);
    printf("total %d\n", total);
}
