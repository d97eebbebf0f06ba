// nvcc: -arch=compute_89
// Every mma shape and type up to sm_89, as raw registers: lane 0's results, then lane 1's, and so on.
// Inputs are small whole numbers unless a case says otherwise, so the order of accumulation cannot matter.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "cases.h"

// What a register holds.
enum Type { F16, BF16, F32, E4M3, E5M2, BITS, SMALL, NEAR_LIMIT, ROUGH_F16, ROUGH_F32 };

static unsigned random_register(Type type, unsigned seed) {
    auto small = [=](unsigned part) { return float(int(scramble(seed * 4 + part) % 9) - 4); };
    auto rough = [=](unsigned part) { return scramble(seed * 4 + part) / 4294967296.0f; };
    auto bits = [](auto value) {
        unsigned result = 0;
        memcpy(&result, &value, sizeof value);
        return result;
    };
    auto bytes = [=](const char *choices) {
        unsigned result = 0;
        for (unsigned part = 0; part < 4; part++) result = result << 8 | (unsigned char)choices[scramble(seed * 4 + part) % 6];
        return result;
    };
    switch (type) {
    case F16: return bits(__half(small(0))) | bits(__half(small(1))) << 16;
    case BF16: return bits(small(0)) >> 16 | bits(small(1));
    case F32: return bits(small(0));
    case E4M3: return bytes("\x00\x38\xb8\x40\xc4\x48");
    case E5M2: return bytes("\x00\x3c\xbc\x40\xc2\x44");
    case BITS: return scramble(seed);
    case SMALL: return int(small(0));
    case NEAR_LIMIT: return 0x80000000u + int(small(0)) * 30;
    case ROUGH_F16: return bits(__half(rough(0))) | bits(__half(rough(1))) << 16;
    default: return bits(rough(0));
    }
}

struct Registers {
    unsigned c[8], a[4], b[4], metadata;
};

static std::vector<unsigned> run(void (*kernel)(Registers *), Type a, Type b, Type c, int results) {
    // Sparse forms read pairs of 2-bit positions. 32-bit elements take up two positions, which leaves two choices.
    auto positions = [=](unsigned seed) { return "\x4\xe\x8\x9\xc\xd"[scramble(seed) % (a == F32 ? 2 : 6)]; };
    Device<Registers> lanes(tabulate<Registers>(32, [&](unsigned lane) {
        Registers r = {};
        for (int i = 0; i < 4; i++) r.a[i] = random_register(a, lane * 16 + i);
        for (int i = 0; i < 4; i++) r.b[i] = random_register(b, lane * 16 + 4 + i);
        for (int i = 0; i < 8; i++) r.c[i] = random_register(c, lane * 16 + 8 + i);
        for (int i = 0; i < 8; i++) r.metadata = r.metadata << 4 | positions(lane * 8 + i);
        return r;
    }));
    kernel<<<1, 32>>>(lanes);
    std::vector<unsigned> d;
    for (const Registers &lane : lanes.read()) d.insert(d.end(), lane.c, lane.c + results);
    return d;
}

template <class Form> __global__ void execute(Registers *lanes) { Form::apply(lanes[threadIdx.x]); }

#define C2 "{%0,%1}"
#define C4 "{%0,%1,%2,%3}"
#define C8 "{%0,%1,%2,%3,%4,%5,%6,%7}"
#define A1 "{%8}"
#define A2 "{%8,%9}"
#define A4 "{%8,%9,%10,%11}"
#define B1 "{%12}"
#define B2 "{%12,%13}"
#define B4 "{%12,%13,%14,%15}"

#define DEFINE(name, text)                                                                                         \
    struct Form_##name {                                                                                           \
        static __device__ void apply(Registers &r) {                                                               \
            asm(text                                                                                               \
                : "+r"(r.c[0]), "+r"(r.c[1]), "+r"(r.c[2]), "+r"(r.c[3]), "+r"(r.c[4]), "+r"(r.c[5]), "+r"(r.c[6]), \
                  "+r"(r.c[7])                                                                                     \
                : "r"(r.a[0]), "r"(r.a[1]), "r"(r.a[2]), "r"(r.a[3]), "r"(r.b[0]), "r"(r.b[1]), "r"(r.b[2]),       \
                  "r"(r.b[3]), "r"(r.metadata));                                                                   \
        }                                                                                                          \
    };

#define FORM(name, opcode, operands, a, b, c, results) \
    DEFINE(name, opcode " " operands ";")              \
    CASE(name) { show(opcode, run(execute<Form_##name>, a, b, c, results)); }

// Each operand is given as its number of registers and their contents.
#define DENSE(name, form, na, a, nb, b, nc, c) \
    FORM(name, "mma.sync.aligned." form, C##nc "," A##na "," B##nb "," C##nc, a, b, c, nc)
#define SPARSE(name, form, na, a, nb, b, nc, c, selector)                                                        \
    FORM(name, "mma.sp::ordered_metadata.sync.aligned." form, C##nc "," A##na "," B##nb "," C##nc ",%16," #selector, a, \
         b, c, nc)

DENSE(f16_k4_row_col, "m8n8k4.row.col.f32.f16.f16.f32", 2, F16, 2, F16, 8, F32)
DENSE(f16_k4_col_row, "m8n8k4.col.row.f32.f16.f16.f32", 2, F16, 2, F16, 8, F32)
DENSE(f16_k4_row_row_to_f16, "m8n8k4.row.row.f16.f16.f16.f16", 2, F16, 2, F16, 4, F16)
DENSE(f16_k4_col_col_to_f16, "m8n8k4.col.col.f16.f16.f16.f16", 2, F16, 2, F16, 4, F16)
FORM(f16_k4_widening, "mma.sync.aligned.m8n8k4.row.col.f32.f16.f16.f16", C8 "," A2 "," B2 "," C4, F16, F16, F16, 8)
DENSE(f16_k8, "m16n8k8.row.col.f32.f16.f16.f32", 2, F16, 1, F16, 4, F32)
DENSE(f16_k8_to_f16, "m16n8k8.row.col.f16.f16.f16.f16", 2, F16, 1, F16, 2, F16)
DENSE(f16_k16, "m16n8k16.row.col.f32.f16.f16.f32", 4, F16, 2, F16, 4, F32)
DENSE(f16_k16_to_f16, "m16n8k16.row.col.f16.f16.f16.f16", 4, F16, 2, F16, 2, F16)
DENSE(bf16_k8, "m16n8k8.row.col.f32.bf16.bf16.f32", 2, BF16, 1, BF16, 4, F32)
DENSE(bf16_k16, "m16n8k16.row.col.f32.bf16.bf16.f32", 4, BF16, 2, BF16, 4, F32)
DENSE(tf32_k4, "m16n8k4.row.col.f32.tf32.tf32.f32", 2, F32, 1, F32, 4, F32)
DENSE(tf32_k8, "m16n8k8.row.col.f32.tf32.tf32.f32", 4, F32, 2, F32, 4, F32)
DENSE(fp8_k16, "m16n8k16.row.col.f32.e4m3.e4m3.f32", 2, E4M3, 1, E4M3, 4, F32)
DENSE(fp8_k32, "m16n8k32.row.col.f32.e4m3.e5m2.f32", 4, E4M3, 2, E5M2, 4, F32)
DENSE(fp8_k32_to_f16, "m16n8k32.row.col.f16.e5m2.e4m3.f16", 4, E5M2, 2, E4M3, 2, F16)
DENSE(int8_m8, "m8n8k16.row.col.s32.s8.u8.s32", 1, BITS, 1, BITS, 2, SMALL)
DENSE(int8_k16, "m16n8k16.row.col.s32.u8.u8.s32", 2, BITS, 1, BITS, 4, SMALL)
DENSE(int8_k32_wrapping, "m16n8k32.row.col.s32.s8.s8.s32", 4, BITS, 2, BITS, 4, NEAR_LIMIT)
DENSE(int8_k16_saturating, "m16n8k16.row.col.satfinite.s32.u8.s8.s32", 2, BITS, 1, BITS, 4, NEAR_LIMIT)
DENSE(int4_m8, "m8n8k32.row.col.s32.s4.s4.s32", 1, BITS, 1, BITS, 2, SMALL)
DENSE(int4_k32, "m16n8k32.row.col.s32.u4.s4.s32", 2, BITS, 1, BITS, 4, SMALL)
DENSE(int4_k64, "m16n8k64.row.col.satfinite.s32.s4.u4.s32", 4, BITS, 2, BITS, 4, SMALL)
DENSE(bit_m8, "m8n8k128.row.col.s32.b1.b1.s32.xor.popc", 1, BITS, 1, BITS, 2, SMALL)
DENSE(bit_k128, "m16n8k128.row.col.s32.b1.b1.s32.and.popc", 2, BITS, 1, BITS, 4, SMALL)
DENSE(bit_k256, "m16n8k256.row.col.s32.b1.b1.s32.xor.popc", 4, BITS, 2, BITS, 4, SMALL)

SPARSE(sparse_f16_k16, "m16n8k16.row.col.f32.f16.f16.f32", 2, F16, 2, F16, 4, F32, 2)
SPARSE(sparse_f16_k32_to_f16, "m16n8k32.row.col.f16.f16.f16.f16", 4, F16, 4, F16, 2, F16, 1)
SPARSE(sparse_bf16_k32, "m16n8k32.row.col.f32.bf16.bf16.f32", 4, BF16, 4, BF16, 4, F32, 0)
SPARSE(sparse_tf32_k8, "m16n8k8.row.col.f32.tf32.tf32.f32", 2, F32, 2, F32, 4, F32, 3)
SPARSE(sparse_tf32_k16, "m16n8k16.row.col.f32.tf32.tf32.f32", 4, F32, 4, F32, 4, F32, 1)
SPARSE(sparse_fp8_k64, "m16n8k64.row.col.f32.e4m3.e5m2.f32", 4, E4M3, 4, E5M2, 4, F32, 0)
SPARSE(sparse_int8_k32, "m16n8k32.row.col.s32.s8.u8.s32", 2, BITS, 2, BITS, 4, SMALL, 1)
SPARSE(sparse_int8_k64, "m16n8k64.row.col.s32.s8.s8.s32", 4, BITS, 4, BITS, 4, SMALL, 0)
SPARSE(sparse_int4_k64, "m16n8k64.row.col.s32.s4.u4.s32", 2, BITS, 2, BITS, 4, SMALL, 1)
SPARSE(sparse_int4_k128, "m16n8k128.row.col.s32.u4.s4.s32", 4, BITS, 4, BITS, 4, SMALL, 0)

static std::vector<float> as_floats(const std::vector<unsigned> &bits) {
    std::vector<float> values(bits.size());
    memcpy(values.data(), bits.data(), bits.size() * sizeof(float));
    return values;
}

// Products are exact and sums are rounded. tf32 ignores the low 13 bits of its inputs.
CASE(inexact_inputs) {
    show_near("f16", 1e-6, 0, as_floats(run(execute<Form_f16_k16>, ROUGH_F16, ROUGH_F16, ROUGH_F32, 4)));
    show_near("tf32", 1e-6, 0, as_floats(run(execute<Form_tf32_k8>, ROUGH_F32, ROUGH_F32, ROUGH_F32, 4)));
}

__global__ void doubles(const double *in, double *out) {
    in += threadIdx.x * 4;
#define F64(rounding, index)                                                                      \
    asm("mma.sync.aligned.m8n8k4.row.col" rounding ".f64.f64.f64.f64 {%0,%1},{%2},{%3},{%4,%5};" \
        : "=d"(out[index * 64 + threadIdx.x * 2]), "=d"(out[index * 64 + threadIdx.x * 2 + 1])    \
        : "d"(in[0]), "d"(in[1]), "d"(in[2]), "d"(in[3]))
    F64("", 0);
    F64(".rz", 1);
    F64(".rm", 2);
    F64(".rp", 3);
}

CASE(f64_rounding_modes) {
    Device<double> in(tabulate<double>(128, [](unsigned i) { return int(scramble(i)) / 7e8; })), out(256);
    doubles<<<1, 32>>>(in, out);
    show("nearest, zero, down, up", out.read());
}
