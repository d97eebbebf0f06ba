// A test program is a list of named cases that print results. `./program NAME` runs one. `./program` runs each in a
// process of its own under a heading, which is the format of the .expected files.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <type_traits>
#include <vector>

struct Case {
    const char *name;
    void (*run)();
};

static std::vector<Case> cases;

#define CASE(name)                                                                 \
    static void case_##name();                                                     \
    static const bool listed_##name = (cases.push_back({#name, case_##name}), true); \
    static void case_##name()

#define CHECK(call) check(call, #call)

inline void check(cudaError_t status, const char *call) {
    if (status == cudaSuccess) return;
    printf("%s: error %d\n", call, status);
    exit(1);
}

// Waits for the launches so far, which must have succeeded.
inline void finish() {
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
}

// A fixed pseudo-random function of an index.
__host__ __device__ inline unsigned scramble(unsigned x) {
    x = (x + 1) * 0x9e3779b1u;
    x = (x ^ x >> 15) * 0x85ebca6bu;
    return x ^ x >> 13;
}

template <class T, class F> std::vector<T> tabulate(size_t count, F value) {
    std::vector<T> values(count);
    for (size_t i = 0; i < count; i++) values[i] = T(value(unsigned(i)));
    return values;
}

// Device memory that converts to its pointer.
template <class T> struct Device {
    T *pointer;
    size_t count;

    explicit Device(size_t count) : count(count) {
        CHECK(cudaMalloc(&pointer, count * sizeof(T)));
        CHECK(cudaMemset(pointer, 0, count * sizeof(T)));
    }
    explicit Device(const std::vector<T> &values) : Device(values.size()) {
        CHECK(cudaMemcpy(pointer, values.data(), count * sizeof(T), cudaMemcpyHostToDevice));
    }
    Device(const Device &) = delete;
    ~Device() { cudaFree(pointer); }
    operator T *() const { return pointer; }

    std::vector<T> read() const {
        finish();
        std::vector<T> values(count);
        CHECK(cudaMemcpy(values.data(), pointer, count * sizeof(T), cudaMemcpyDeviceToHost));
        return values;
    }
};

template <class T> void show(const char *label, const std::vector<T> &values) {
    printf("%s:", label);
    for (T value : values) {
        if constexpr (std::is_floating_point_v<T>) printf(" %.*g", sizeof(T) == 4 ? 9 : 17, value != value ? NAN : value);
        else if constexpr (std::is_signed_v<T>) printf(" %lld", (long long)value);
        else printf(" %llx", (unsigned long long)value);
    }
    printf("\n");
}

// The test runner lets these values differ from the recording by `relative * |recorded| + absolute`.
template <class T> void show_near(const char *label, double relative, double absolute, const std::vector<T> &values) {
    char with_bounds[256];
    snprintf(with_bounds, sizeof with_bounds, "%s ~%g,%g", label, relative, absolute);
    show(with_bounds, values);
}

// For results too long to print.
template <class T> void show_digest(const char *label, const std::vector<T> &values) {
    uint64_t digest = 0;
    auto bytes = reinterpret_cast<const unsigned char *>(values.data());
    for (size_t i = 0; i < values.size() * sizeof(T); i++) digest = (digest + bytes[i] + 1) * 0x100000001b3;
    printf("%s: %zu values, digest %016llx\n", label, values.size(), (unsigned long long)digest);
}

int main(int argc, char **argv) {
    for (const Case &each : cases) {
        if (argc == 1) {
            printf("## %s\n", each.name);
            fflush(stdout);
            if (fork() != 0) {
                int status;
                wait(&status);
                if (status != 0) printf("wait status %d\n", status);
                continue;
            }
        } else if (!strcmp(argv[1], "--list")) {
            puts(each.name);
            continue;
        } else if (strcmp(argv[1], each.name)) {
            continue;
        }
        each.run();
        break;
    }
}
