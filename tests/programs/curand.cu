// cuRAND's device interface.
#include <curand_kernel.h>

#include "cases.h"

const int THREADS = 8;

template <class State> __global__ void seed(State *states) {
    curand_init(1234, threadIdx.x * 1000, threadIdx.x * 77, states + threadIdx.x);
}

template <class State> __global__ void draw(State *states, unsigned *bits, float *floats, double *doubles) {
    State state = states[threadIdx.x];
    for (int i = threadIdx.x; i < 2 * THREADS; i += THREADS) bits[i] = curand(&state);
    floats[threadIdx.x] = curand_uniform(&state);
    floats[THREADS + threadIdx.x] = curand_normal(&state);
    floats[2 * THREADS + threadIdx.x] = curand_log_normal(&state, 0, 0.5f);
    doubles[threadIdx.x] = curand_uniform_double(&state);
    doubles[THREADS + threadIdx.x] = curand_normal_double(&state);
    bits[2 * THREADS + threadIdx.x] = curand_poisson(&state, 10);
}

template <class State> void run() {
    Device<State> states(THREADS);
    Device<unsigned> bits(3 * THREADS);
    Device<float> floats(3 * THREADS);
    Device<double> doubles(2 * THREADS);
    seed<State><<<1, THREADS>>>(states);
    draw<State><<<1, THREADS>>>(states, bits, floats, doubles);
    show("bits, poisson", bits.read());
    show_near("uniform, normal, log-normal", 1e-5, 1e-5, floats.read());
    show_near("uniform, normal", 1e-13, 1e-13, doubles.read());
}

CASE(xorwow) { run<curandStateXORWOW>(); }
CASE(philox) { run<curandStatePhilox4_32_10>(); }
CASE(mrg32k3a) { run<curandStateMRG32k3a>(); }

__global__ void quasi_random(unsigned *directions, unsigned *out) {
    curandStateSobol32 state;
    curand_init(directions, threadIdx.x * 100, &state);
    curand(&state);
    out[threadIdx.x] = curand(&state);
}

CASE(sobol) {
    Device<unsigned> directions(tabulate<unsigned>(32, [](unsigned i) { return (scramble(i) | 1) << (31 - i); }));
    Device<unsigned> out(THREADS);
    quasi_random<<<1, THREADS>>>(directions, out);
    show("bits", out.read());
}
