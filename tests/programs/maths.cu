// CUDA's maths library, which nvcc inlines. Its inner .approx instructions leave a few ulps of freedom.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "cases.h"

const double INPUTS[] = {0,    -0.0, 1,    -1,   0.5,  -0.3,  0.999, 1e-5,  -1e-20, 1e-40,    1.5,       2.7182818,
                         -3.25, 7.1,  -10.6, 25.3, 80.2, -87.9, 1000.5, 123456.7, 3e12,  -1e30, INFINITY, -INFINITY, NAN};
const int COUNT = sizeof INPUTS / sizeof INPUTS[0];

template <class T, class F> __global__ void evaluate(const T *in, T *out) {
    out[threadIdx.x] = F::at(in[threadIdx.x], in[(threadIdx.x * 7 + 4) % COUNT]);
}

template <class T, class F> void run(const char *label, double ulps, double absolute_ulps) {
    Device<T> in(tabulate<T>(COUNT, [](unsigned i) { return INPUTS[i]; })), out(COUNT);
    evaluate<T, F><<<1, COUNT>>>(in, out);
    double ulp = sizeof(T) == 4 ? 0x1p-23 : 0x1p-52, smallest = sizeof(T) == 4 ? 0x1p-149 : 0x1p-1022;
    if (ulps == 0) show(label, out.read());
    else show_near(label, ulps * ulp, absolute_ulps * ulp + ulps * smallest, out.read());
}

// Each family is a list of F(name, expression in x and y, relative ulps, absolute ulps of 1).
#define EXACT(F)                                                                                                     \
    F(divide, x / y, 0, 0) F(sqrt, sqrt(x), 0, 0) F(fma, fma(x, y, x), 0, 0) F(fmod, fmod(x, y), 0, 0)               \
    F(remainder, remainder(x, y), 0, 0) F(floor, floor(x), 0, 0) F(ceil, ceil(x), 0, 0) F(trunc, trunc(x), 0, 0)     \
    F(round, round(x), 0, 0) F(rint, rint(x), 0, 0) F(fmin, fmin(x, y), 0, 0) F(fmax, fmax(x, y), 0, 0)              \
    F(fdim, fdim(x, y), 0, 0) F(nextafter, nextafter(x, y), 0, 0) F(ldexp, ldexp(x, -130), 0, 0)                     \
    F(logb, logb(x), 0, 0) F(ilogb, ilogb(x), 0, 0) F(llrint, llrint(x), 0, 0) F(frexp, frexp(x, &n), 0, 0)          \
    F(modf, modf(x, &y), 0, 0)
#define EXPONENTIAL(F)                                                                                               \
    F(exp, exp(x), 4, 0) F(exp2, exp2(x), 4, 0) F(exp10, exp10(x), 4, 0) F(expm1, expm1(x), 4, 0)                    \
    F(log, log(x), 2, 0) F(log2, log2(x), 2, 0) F(log10, log10(x), 4, 0) F(log1p, log1p(x), 2, 0)                    \
    F(pow, pow(x, y), 8, 0) F(cbrt, cbrt(x), 2, 0) F(rcbrt, rcbrt(x), 2, 0) F(rsqrt, rsqrt(x), 4, 0)                 \
    F(hypot, hypot(x, y), 4, 0) F(sinh, sinh(x), 6, 0) F(cosh, cosh(x), 4, 0) F(tanh, tanh(x), 4, 0)                 \
    F(asinh, asinh(x), 6, 0) F(acosh, acosh(x), 8, 0) F(atanh, atanh(x), 6, 0)
#define TRIGONOMETRIC(F)                                                                                             \
    F(sin, sin(x), 4, 0) F(cos, cos(x), 4, 0) F(tan, tan(x), 8, 0) F(sinpi, sinpi(x), 4, 0) F(cospi, cospi(x), 4, 0) \
    F(asin, asin(x), 4, 0) F(acos, acos(x), 4, 0) F(atan, atan(x), 4, 0) F(atan2, atan2(x, y), 6, 0)
#define SPECIAL(F)                                                                                                   \
    F(erf, erf(x), 4, 0) F(erfc, erfc(x), 8, 0) F(erfinv, erfinv(x), 8, 0) F(erfcinv, erfcinv(x), 8, 0)              \
    F(erfcx, erfcx(x), 8, 0) F(normcdf, normcdf(x), 10, 0) F(normcdfinv, normcdfinv(x), 10, 0)                       \
    F(lgamma, lgamma(x), 12, 12) F(tgamma, tgamma(x), 12, 0) F(j0, j0(x), 16, 16) F(j1, j1(x), 16, 16)               \
    F(y0, y0(x), 16, 16) F(i0, cyl_bessel_i0(x), 12, 0)

#define DEFINE(name, expression, ...)                          \
    struct Function_##name {                                   \
        template <class T> static __device__ T at(T x, T y) {  \
            [[maybe_unused]] int n;                            \
            return expression;                                 \
        }                                                      \
    };
#define RUN_F32(name, expression, ...) run<float, Function_##name>(#name, __VA_ARGS__);
#define RUN_F64(name, expression, ...) run<double, Function_##name>(#name, __VA_ARGS__);
#define FAMILY(name, LIST)           \
    LIST(DEFINE)                     \
    CASE(name##_f32) { LIST(RUN_F32) } \
    CASE(name##_f64) { LIST(RUN_F64) }

FAMILY(exact, EXACT)
FAMILY(exponential, EXPONENTIAL)
FAMILY(trigonometric, TRIGONOMETRIC)
FAMILY(special, SPECIAL)

// The fast forms, on the ranges where their error is documented.
#define INTRINSICS(F)                                                                                                \
    F(fast_exp, __expf(fminf(fmaxf(x, -10), 10)), 16, 0) F(fast_log, __logf(x), 6, 8)                                \
    F(fast_sin, __sinf(fmodf(x, 3)), 1, 8) F(fast_cos, __cosf(fmodf(x, 3)), 1, 8)                                    \
    F(fast_divide, __fdividef(x, y), 4, 0) F(saturate, __saturatef(x), 0, 0) F(add_up, __fadd_ru(x, y), 0, 0)        \
    F(multiply_down, __fmul_rd(x, y), 0, 0) F(divide_to_zero, __fdiv_rz(x, y), 0, 0)                                 \
    F(rounded_rsqrt, __frsqrt_rn(x), 0, 0)
#define HALVES(F)                                                                                                    \
    F(half_fma, float(__hfma(x, y, x)), 0, 0) F(half_divide, float(__hdiv(x, y)), 8192, 1)                           \
    F(half_exp, float(hexp(__half(x))), 8192, 1) F(half_sqrt, float(hsqrt(__half(x))), 8192, 0)                      \
    F(half_pair, __high2float(__hmul2(__floats2half2_rn(x, y), __floats2half2_rn(y, y))), 0, 0)                      \
    F(bfloat_add, float(__nv_bfloat16(x) + __nv_bfloat16(y)), 0, 0)

#define __hfma(x, y, z) __hfma(__half(x), __half(y), __half(z))
#define __hdiv(x, y) __hdiv(__half(x), __half(y))

INTRINSICS(DEFINE)
HALVES(DEFINE)
CASE(intrinsics) { INTRINSICS(RUN_F32) }
CASE(half_precision) { HALVES(RUN_F32) }

// Each exact result is just below the smallest normal, and rounds up to it.
__global__ void round_up_to_normal(float normal, float below_one, float two, double nearly, float *out) {
    asm("mul.rn.ftz.f32 %0, %1, %2;" : "=f"(out[0]) : "f"(normal), "f"(below_one));
    asm("fma.rn.ftz.f32 %0, %1, %2, 0f00000000;" : "=f"(out[1]) : "f"(normal), "f"(below_one));
    asm("div.rn.ftz.f32 %0, %1, %2;" : "=f"(out[2]) : "f"(normal * 2 * below_one), "f"(two));
    asm("cvt.rn.ftz.f32.f64 %0, %1;" : "=f"(out[3]) : "d"(normal * double(below_one)));
    asm("mul.rp.ftz.f32 %0, %1, %2;" : "=f"(out[4]) : "f"(normal), "f"(below_one));
    // These are so close that they would round up to it even with 24 bits of precision.
    asm("mul.rn.ftz.f32 %0, %1, %2;" : "=f"(out[5]) : "f"(normal * 0x1.000002p0f), "f"(below_one - 0x1p-24f));
    asm("fma.rn.ftz.f32 %0, %1, %2, %3;" : "=f"(out[6]) : "f"(normal), "f"(-0x1p-30f * two), "f"(normal));
    asm("cvt.rn.ftz.f32.f64 %0, %1;" : "=f"(out[7]) : "d"(normal * nearly));
}

CASE(flushing_at_the_smallest_normal) {
    Device<float> out(8);
    round_up_to_normal<<<1, 1>>>(0x1p-126f, 1 - 0x1p-24f, 2, 1 - 0x1p-40, out);
    show("values", out.read());
}
