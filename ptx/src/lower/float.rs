//! Exactly specified float arithmetic, in every format and rounding mode.

use super::narrow::{nan, narrow, widen};
use super::prelude::*;
use super::rounding::{self, Rounded};
use crate::WorkItems;

const TYPES: &str = "f16 f16x2 bf16 bf16x2 f32 f32x2 f64";
const MODES: &str = "rn rz rm rp ftz sat";
const EXTREMA: &str = "ftz NaN xorsign abs";

pub const OPCODES: &[Opcode] = &[
    op("add", 3..=3, TYPES, MODES, |i| {
        arithmetic(i, |[a, b]| a.float_binary(loosely(i, Float::Add, Float::LooseAdd), b), sum)
    }),
    op("sub", 3..=3, TYPES, MODES, |i| {
        arithmetic(
            i,
            |[a, b]| a.float_binary(loosely(i, Float::Sub, Float::LooseSub), b),
            |[a, b], mode| sum([a, b.fneg()], mode),
        )
    }),
    op("mul", 3..=3, TYPES, MODES, |i| {
        arithmetic(
            i,
            |[a, b]| a.float_binary(loosely(i, Float::Mul, Float::LooseMul), b),
            |[a, b], _| rounding::product(a, b),
        )
    }),
    op("fma", 4..=4, TYPES, "rn rz rm rp ftz sat relu", fused),
    op("mad", 4..=4, "f32 f64", MODES, fused),
    op("div", 3..=3, "f32 f64", "rn rz rm rp ftz", |i| {
        arithmetic(i, |[a, b]| a.fdiv(b), |[a, b], _| rounding::quotient(a, b))
    }),
    op("rcp", 2..=2, "f32 f64", "rn rz rm rp ftz", |i| {
        arithmetic(i, |[a]| a.like(1.0).fdiv(a), |[a], _| rounding::quotient(a.like(1.0), a))
    }),
    op("sqrt", 2..=2, "f32 f64", "rn rz rm rp ftz", |i| {
        arithmetic(i, |[a]| a.float(Float::Sqrt), |[a], _| rounding::root(a))
    }),
    op("neg", 2..=2, TYPES, "ftz", |i| i.map(|[a]| on_sign(i, a, Val::fneg, |a| a ^ a.ty.sign_bit()))),
    op("abs", 2..=2, TYPES, "ftz", |i| i.map(|[a]| on_sign(i, a, Val::fabs, Val::magnitude))),
    op("copysign", 3..=3, "f32 f64", "", |i| i.map(|[sign, magnitude]| sign.sign() | magnitude.magnitude())),
    op("min", 3..=4, TYPES, EXTREMA, |i| extremum(i, Float::Min)),
    op("max", 3..=4, TYPES, EXTREMA, |i| extremum(i, Float::Max)),
];

/// Without a rounding modifier, PTX lets a multiplication and an addition be fused.
fn loosely(i: &Ins, strict: Float, loose: Float) -> Float {
    if i.has("rn") || i.has("sat") { strict } else { loose }
}

/// Applies `.ftz` to a value of the instruction's type.
pub fn flushed<'b>(i: &Ins, value: Val<'b>) -> Val<'b> {
    match i.has("ftz") {
        true if i.ty().class == Class::BFloat && value.ty == B16 => value.unless(!value.has(0x7f80), value.sign()),
        // On f64 the hardware heeds it only in approximations.
        ftz => value.flush_if(ftz && (value.ty != B64 || i.has("approx"))),
    }
}

/// Applies `.sat` and `.relu`.
pub fn clamped<'b>(i: &Ins, value: Val<'b>, ty: Scalar) -> Val<'b> {
    match () {
        _ if i.has("sat") && ty.class == Class::Float => value.float(Float::Saturate),
        _ if i.has("sat") => narrow(widen(value, ty).float(Float::Saturate), ty, Rounding::Nearest),
        _ if i.has("relu") => value.unless(value.is_negative(), 0).unless(widen(value, ty).is_nan(), nan(value)),
        _ => value,
    }
}

fn arithmetic<'b, const N: usize>(
    i: &Ins<'b>,
    nearest: impl Fn([Val<'b>; N]) -> Val<'b>,
    rounded: impl Fn([Val<'b>; N], Rounding) -> Rounded<'b>,
) -> Result<()> {
    let (ty, mode) = match (i.ty(), i.rounding()) {
        (ty, _) if ty.element_bits == 16 => (ty.element(), Rounding::Nearest),
        (ty, mode) => (ty.element(), mode),
    };
    i.map(|sources: [Val<'b>; N]| {
        let sources = sources.map(|source| flushed(i, source));
        if ty == Scalar::F32 && i.has("ftz") {
            let directed = |sources| rounded(sources, mode).round(mode);
            let doubled =
                || std::array::from_fn(|index| if index == 1 { sources[1] } else { sources[index].fmul(2.0) });
            let result = match mode {
                Rounding::Nearest => nearest(sources).unary(Unary::FlushResult),
                // Tiny sums are exact, and roots and reciprocals never come close enough to matter.
                _ if N == 1 || matches!(i.name(), "add" | "sub") => directed(sources).flush(),
                _ => directed(sources).flush_by(directed(doubled())).flush(),
            };
            return clamped(i, result, ty);
        }
        let result = match mode {
            _ if ty == Scalar::F16 && i.has("ftz") => {
                let wide = rounded(sources.map(|source| widen(source, ty)), mode).round_to_odd();
                // What is too small even with a full significand is flushed, though as a subnormal it would round up.
                wide.unless(wide.fabs().flt(2f64.powi(-14) * (1.0 - 2f64.powi(-12))), wide.sign()).to_float(B16)
            }
            Rounding::Nearest if ty.class == Class::Float => nearest(sources),
            // Rounding twice does no harm to one operation on so few bits.
            _ if ty.bits() == 16 && N == 2 => narrow(nearest(sources.map(|source| widen(source, ty))), ty, mode),
            _ if ty.bits() == 16 => {
                narrow(rounded(sources.map(|source| widen(source, ty)), mode).round_to_odd(), ty, mode)
            }
            _ => rounded(sources, mode).round(mode),
        };
        clamped(i, flushed(i, result), ty)
    })
}

/// When rounding down, a sum that cancels exactly is -0, unless both terms are +0.
fn with_zero_sign<'b>(rounded: Rounded<'b>, term_signs: Val<'b>, mode: Rounding) -> Rounded<'b> {
    let Rounded { value, too_low, .. } = rounded;
    match mode {
        Rounding::Down => Rounded { value: value.unless(value.eq(0) & !too_low, term_signs.sign()), ..rounded },
        _ => rounded,
    }
}

fn sum<'b>([a, b]: [Val<'b>; 2], mode: Rounding) -> Rounded<'b> {
    with_zero_sign(rounding::sum(a, b), a | b, mode)
}

fn fused<'b>(i: &Ins<'b>) -> Result<()> {
    // The manual has no directed rounding for bf16. NVIDIA's driver takes it, and computes a plain f16 `fma`.
    if i.ty() == Scalar::BF16 && i.rounding() != Rounding::Nearest {
        return i.map(|[a, b, c]| {
            let result = a.fma(b, c);
            result.unless(result.is_nan(), nan(result))
        });
    }
    if i.ty() == Scalar::F32 && i.rounding() == Rounding::Down && !i.has("sat") {
        let [a, b, c] = i.sources()?.map(|source| flushed(i, source));
        let is_whole = b.as_constant().is_some_and(|bits| f32::from_bits(bits as u32).fract() == 0.0);
        // This is in every `expf`.
        if is_whole && rounding::addend_dominates(a, b, c) == Some(true) {
            return i.set(i.b.op(Op::Float(Float::FmaDown), B32, &[a, b, c]).flush_if(i.has("ftz")));
        }
    }
    // A CPU has no f16 arithmetic, and its runtime's `fma` is slow. The product of two is exact in f32.
    let in_single = |[a, b, c]: [Val<'b>; 3]| {
        let [a, b, c] = [a, b, c].map(|half| half.to_float(B32));
        rounding::sum(a.fmul(b), c).round_to_odd().to_float(B16)
    };
    arithmetic(
        i,
        |[a, b, c]| {
            if a.ty == B16 && i.target().work_items == WorkItems::Looped { in_single([a, b, c]) } else { a.fma(b, c) }
        },
        |[a, b, c], mode| match rounding::addend_dominates(a, b, c) {
            Some(true) => rounding::fused(a, b, c),
            _ => with_zero_sign(rounding::fused(a, b, c), (a ^ b) | c, mode),
        },
    )
}

/// The float operation lets a GPU fold the sign change into the next instruction; 16-bit formats change the bit.
fn on_sign<'b>(i: &Ins, value: Val<'b>, as_float: fn(Val<'b>) -> Val<'b>, as_bits: fn(Val<'b>) -> Val<'b>) -> Val<'b> {
    let value = flushed(i, value);
    if value.ty == B16 { as_bits(value) } else { as_float(value) }
}

fn extremum<'b>(i: &Ins<'b>, op: Float) -> Result<()> {
    let ty = i.ty().element();
    let of_two = |a: Val<'b>, b: Val<'b>| {
        let (signs, [a, b]) = ((a ^ b).sign(), if a.as_constant().is_some() { [b, a] } else { [a, b] });
        let [a, b] = [a, b].map(|value| flushed(i, if i.has("abs") { value.magnitude() } else { value }));
        let (x, y) = (widen(a, ty), widen(b, ty));
        let b_wins = if op == Float::Min { y.flt(x) } else { x.flt(y) };
        let either = || if a.ty == B16 { (b_wins | x.is_nan()).select(b, a) } else { a.float_binary(op, b) };
        // -0 is less than +0.
        let mut result = match (op, b.as_constant()) {
            (Float::Max, Some(0)) => y.flt(x).select(a, b),
            (Float::Min, Some(0)) => x.fle(y).select(a, b),
            _ if [a, b].iter().any(|value| value.magnitude().as_constant().is_some_and(|bits| bits != 0)) => either(),
            _ if a.ty > B16 => a.float_binary(if op == Float::Min { Float::Minimum } else { Float::Maximum }, b),
            _ => either().unless(x.feq(y), if op == Float::Min { a | b } else { a & b }),
        };
        if i.has("xorsign") {
            result = result | signs;
        }
        if i.has("NaN") {
            result.unless(x.float_compare(crate::ir::FloatCompare::Unordered, y), nan(a))
        } else {
            result
        }
    };
    if i.operands.len() == 4 { i.map(|[a, b, c]| of_two(of_two(a, b), c)) } else { i.map(|[a, b]| of_two(a, b)) }
}
