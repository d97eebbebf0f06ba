//! The `.approx` instructions, each within the error that PTX documents.

use super::float::flushed;
use super::narrow::{narrow, widen};
use super::prelude::*;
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
    op("rsqrt", 2..=2, "f32 f64", MODES, |i| {
        approximate(i, |[a]| native_or(i, Math::Rsqrt, a, |a| a.like(1.0).fdiv(a.float(Float::Sqrt))))
    }),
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
        true => a.fdiv(b),
        // The reciprocal of a divisor this large is flushed.
        false => quotient(i, a, b).unless(b.fabs().fgt(2f64.powi(126)), a.fmul(b.sign())),
    })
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
        return i.map(|[a]| if i.target().is_native { native(a) } else { normal_exp2(a) });
    }
    approximate(i, |[a]| native_or(i, Math::Exp2, a, exp2))
}

/// A power of two as a factor near 1, good to two units of the last place, and a whole exponent in the low bits.
fn split_exp2(a: Val) -> (Val, Val) {
    let shifted = a.fadd(ROUNDER);
    let term = |power: i32| LN_2.powi(power) / factorial(power);
    // The series to the seventh power, with that last term folded into the lower odd ones by Chebyshev's economisation.
    let coefficient =
        |power| term(power) + term(7) * [0.0, 7.0 / 4096.0, 0.0, -7.0 / 128.0, 0.0, 7.0 / 16.0, 0.0][power as usize];
    (polynomial(a.fsub(shifted.fsub(ROUNDER)), 6, coefficient), shifted)
}

fn exp2(a: Val) -> Val {
    let a = a.unless(a.flt(-160.0), -160.0);
    let (factor, exponent) = split_exp2(a.unless(a.fgt(160.0), 160.0));
    // Two more factors, so that each is a normal number.
    let exponent = (exponent << 10).sar(10);
    let first = exponent.sar(1);
    [first, exponent - first].into_iter().fold(factor, |product, part| product.fmul((part + 127) << 23))
}

/// Gives zero in place of a subnormal.
fn normal_exp2(a: Val) -> Val {
    let (factor, exponent) = split_exp2(a.flt(128.0).select(a, 128.0));
    a.like(-126.0).fle(a).select(factor + (exponent << 23), a.unless(a.flt(0.0), 0))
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
