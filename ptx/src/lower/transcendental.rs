//! The `.approx` instructions, each within the error that PTX documents.

use super::division::into_range;
use super::float::flushed;
use super::narrow::{narrow, widen};
use super::prelude::*;
use crate::WorkItems;
use crate::ir::Math;
use std::f64::consts::{FRAC_1_PI, FRAC_1_SQRT_2, LN_2, PI};

/// Adding this to an f32 leaves the nearest integer in the low bits.
const ROUNDER: f64 = 12_582_912.0;

const MODES: &str = "approx ftz";
const WITH_HALVES: &str = "f32 f16 f16x2 bf16 bf16x2";

pub const OPCODES: &[Opcode] = &[
    op("div", 3..=3, "f32", "approx full ftz", divide),
    op("rcp", 2..=2, "f32 f64", MODES, |i| approximate(i, |[a]| quotient(i, a.like(1.0), a))),
    op("sqrt", 2..=2, "f32", MODES, |i| approximate(i, |[a]| native_or(i, Math::Sqrt, a, |a| a.float(Float::Sqrt)))),
    op("rsqrt", 2..=2, "f32 f64", MODES, reciprocal_root),
    op("ex2", 2..=2, WITH_HALVES, MODES, power_of_two),
    op("lg2", 2..=2, "f32", MODES, |i| approximate(i, |[a]| log2_of_any(i, a))),
    op("sin", 2..=2, "f32", MODES, |i| approximate(i, |[a]| native_or(i, Math::Sin, a.flush(), |a| sine(a, 0.0)))),
    op("cos", 2..=2, "f32", MODES, |i| approximate(i, |[a]| native_or(i, Math::Cos, a, |a| sine(a, 0.5)))),
    op("tanh", 2..=2, WITH_HALVES, "approx", |i| approximate(i, |[a]| a.float(Float::Tanh))),
];

fn approximate<'b, const N: usize>(i: &Ins<'b>, compute: impl Fn([Val<'b>; N]) -> Val<'b>) -> Result<()> {
    let ty = i.ty().element();
    i.map(|sources: [Val<'b>; N]| {
        let result = compute(sources.map(|source| widen(flushed(i, source), ty)));
        flushed(i, narrow(result, ty, Rounding::Nearest))
    })
}

fn native_or<'b>(i: &Ins, op: Math, value: Val<'b>, portable: impl Fn(Val<'b>) -> Val<'b>) -> Val<'b> {
    if i.target().is_native && value.ty == B32 { value.float(Float::Native(op)) } else { portable(value) }
}

fn quotient<'b>(i: &Ins, a: Val<'b>, b: Val<'b>) -> Val<'b> {
    a.float_binary(if i.target().is_native && a.ty == B32 { Float::Native(Math::Divide) } else { Float::Div }, b)
}

fn divide(i: &Ins) -> Result<()> {
    approximate(i, |[a, b]| match i.has("full") {
        true if i.target().work_items == WorkItems::Lanes => {
            let (a, b) = into_range(a, b);
            quotient(i, a, b)
        }
        true => a.fdiv(b),
        // The reciprocal of a divisor this large is flushed.
        false => quotient(i, a, b).unless(b.fabs().fgt(2f64.powi(126)), a.fmul(b.sign())),
    })
}

fn reciprocal_root(i: &Ins) -> Result<()> {
    match i.ty() {
        Scalar::F32 if i.target().is_native => i.map(|[a]| flushed(i, a).float(Float::Native(Math::Rsqrt))),
        Scalar::F32 if i.has("ftz") => i.map(|[a]| refined_rsqrt(a.flush())),
        Scalar::F32 => i.map(|[a]| {
            let scale = a.flt(f64::from(f32::MIN_POSITIVE)).select(a.like(4096.0), 1.0);
            refined_rsqrt(a.fmul(scale.fmul(scale))).fmul(scale)
        }),
        _ => approximate(i, |[a]| a.like(1.0).fdiv(a.float(Float::Sqrt))),
    }
}

/// For all but subnormals. A CPU's estimate has eleven good bits or more, and one step of the third order does the
/// rest.
fn refined_rsqrt(a: Val) -> Val {
    let estimate = a.float(Float::Native(Math::Rsqrt));
    let error = a.fmul(estimate).fneg().fma(estimate, 1.0);
    estimate.fmul(error).fma(error.fma(0.375, 0.5), estimate).unless(error.is_nan(), estimate)
}

fn log2_of_any<'b>(i: &Ins, a: Val<'b>) -> Val<'b> {
    let native = |value: Val<'b>| native_or(i, Math::Log2, value, log2);
    if i.has("ftz") {
        return native(a);
    }
    let is_subnormal = a.flt(f64::from(f32::MIN_POSITIVE));
    native(a.unless(is_subnormal, a.fmul(2f64.powi(24)))).fsub(is_subnormal.select(a.like(24.0), 0))
}

fn power_of_two(i: &Ins) -> Result<()> {
    if i.has("ftz") && i.ty() == Scalar::F32 {
        let native = |a| Val::float(a, Float::Native(Math::Exp2)).unless(a.flt(-126.0), 0);
        return i.map(|[a]| if i.target().is_native { native(a) } else { a.float(Float::NormalExp2) });
    }
    approximate(i, |[a]| native_or(i, Math::Exp2, a, exp2))
}

/// Good to a unit of the last place, from 0 to 1.
fn fraction_exp2(a: Val) -> Val {
    /// The polynomial of degree six through 1 that has the least relative error up to 2.
    const COEFFICIENTS: [f64; 7] = [1.0, 0.69314706, 0.24022931, 0.055485282, 0.009675452, 0.0012467845, 0.0002161292];
    polynomial(a, 6, |power| COEFFICIENTS[power as usize])
}

/// A power of two as a factor from 1 to 2, and a whole exponent as a float.
fn split_exp2(a: Val, [least, greatest]: [f64; 2]) -> (Val, Val) {
    let a = a.unless(a.flt(least), least);
    let a = a.unless(a.fgt(greatest), greatest);
    let whole = a.float(Float::Round(Rounding::Down));
    (fraction_exp2(a.fsub(whole)), whole)
}

/// Zero for -127, and infinity for 128.
fn two_to_the(whole: Val) -> Val {
    whole.fadd(ROUNDER + 127.0) << 23
}

fn exp2(a: Val) -> Val {
    let (factor, whole) = split_exp2(a, [-160.0, 160.0]);
    // Two more factors, so that each is a normal number.
    let half = whole.fmul(0.5).float(Float::Round(Rounding::Down));
    factor.fmul(two_to_the(half)).fmul(two_to_the(whole.fsub(half)))
}

/// Gives zero in place of a subnormal.
pub fn normal_exp2(a: Val, can_scale: bool) -> Val {
    if can_scale {
        return fraction_exp2(a.float(Float::Fraction)).float_binary(Float::Scale, a).unless(a.flt(-126.0), 0);
    }
    let (factor, whole) = split_exp2(a, [-127.0, 128.0]);
    factor.fmul(two_to_the(whole))
}

fn factorial(n: i32) -> f64 {
    (1..=n).map(f64::from).product()
}

fn polynomial(x: Val, degree: i32, coefficient: impl Fn(i32) -> f64) -> Val {
    (0..degree).rev().fold(x.like(coefficient(degree)), |sum, power| sum.fma(x, coefficient(power)))
}

/// The sine of `a`, moved on by some half-turns.
fn sine(a: Val, phase: f64) -> Val {
    let whole = a.fma(FRAC_1_PI, phase).float(Float::Round(Rounding::Nearest));
    let rest = a.fma(FRAC_1_PI, whole.fsub(phase).fneg());
    // A huge angle has no meaningful sine, but it must still lie in range.
    let rest = rest.unless(rest.fabs().fgt(0.501), 0.0);
    let series = polynomial(rest.fmul(rest), 5, |n| (-PI * PI).powi(n) * PI / factorial(2 * n + 1));
    rest.fmul(series) ^ whole.fadd(ROUNDER) << 31
}

/// For all but subnormals, by the series for the inverse hyperbolic tangent.
fn log2(a: Val) -> Val {
    let exponent = (a - a.like(FRAC_1_SQRT_2)).sar(23);
    let near_one = a - (exponent << 23);
    let ratio = near_one.fsub(1.0).fdiv(near_one.fadd(1.0));
    let series = polynomial(ratio.fmul(ratio), 3, |n| 2.0 / LN_2 / f64::from(2 * n + 1));
    let special = a.unless(a.flt(0.0), f64::NAN).unless(a.feq(0.0), f64::NEG_INFINITY);
    (a - 1).lt_u(B32.infinity() - 1).select(ratio.fma(series, exponent.signed_to_f32()), special)
}
