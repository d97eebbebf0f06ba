// Registers a fatbin by hand, as nvcc's generated code does, so that one program links with any cudart.
#include <cstdio>
#include <cstdlib>

struct Size { unsigned x, y, z; };
extern "C" {
void **__cudaRegisterFatBinary(const void *);
void __cudaRegisterFatBinaryEnd(void **);
void __cudaUnregisterFatBinary(void **);
void __cudaRegisterFunction(void **, const void *, const char *, const char *, int, void *, void *, void *, void *, void *);
void __cudaRegisterVar(void **, void *, const char *, const char *, int, size_t, int, int);
int cudaMalloc(int **, size_t), cudaFree(void *), cudaDeviceReset(), cudaMemcpy(void *, const void *, size_t, int);
int cudaMemcpyToSymbol(const void *, const void *, size_t, size_t, int);
int cudaLaunchKernel(const void *, Size, Size, void **, size_t, void *);
extern const char fatbin[];
}
asm(".pushsection .rodata\n.balign 8\nfatbin: .incbin \"" FATBIN "\"\n.popsection");

enum { to_device = 1, to_host = 2, unloading = 4 };
static const struct { int magic, version; const void *fatbin, *parts; } wrapper = {0x466243b1, 1, fatbin, nullptr};
static void **module;
static int base, kernel, *out;

static void run(const char *when, int amount) {
    int result = 0;
    void *arguments[] = {&out, &amount};
    int launched = cudaLaunchKernel(&kernel, {1, 1, 1}, {1, 1, 1}, arguments, 0, nullptr);
    int copied = cudaMemcpy(&result, out, sizeof result, to_host);
    printf("%s: %d %d %d\n", when, launched, copied, result);
}

int main() {
    module = __cudaRegisterFatBinary(&wrapper);
    __cudaRegisterFunction(module, &kernel, "offset", "offset", -1, nullptr, nullptr, nullptr, nullptr, nullptr);
    __cudaRegisterVar(module, &base, "base", "base", 0, sizeof base, 0, 0);
    __cudaRegisterFatBinaryEnd(module);
    atexit([] { __cudaUnregisterFatBinary(module); });
    // This one comes from before the driver started, like a static destructor.
    atexit([] {
        int status = cudaFree(out);
        printf("free: %s\n", status == 0 || status == unloading ? "fine" : "failed");
    });

    cudaMalloc(&out, sizeof *out);
    run("first", 1);
    int changed = 100;
    cudaMemcpyToSymbol(&base, &changed, sizeof changed, 0, to_device);
    run("changed", 2);
    printf("reset: %d\n", cudaDeviceReset());
    cudaMalloc(&out, sizeof *out);
    atexit([] { run("at exit", 4); });
    run("after reset", 3);
}
