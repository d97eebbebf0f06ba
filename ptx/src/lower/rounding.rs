//! Directed rounding. No back end honours a rounding mode on arithmetic, so each result is rounded to nearest, the
//! side on which the exact result lies is worked out, and the result is moved by one place if need be.

use super::interval::Interval;
use super::prelude::*;

/// A result rounded to nearest. Neither flag is set when it is exact or NaN.
#[derive(Clone, Copy)]
pub struct Rounded<'b> {
    pub value: Val<'b>,
    pub too_low: Val<'b>,
    pub too_high: Val<'b>,
    pub is_negative: Val<'b>,
}

impl<'b> Rounded<'b> {
    fn is_too_large(self) -> Val<'b> {
        self.is_negative.select(self.too_low, self.too_high)
    }

    pub fn round(self, rounding: Rounding) -> Val<'b> {
        let Self { value, too_low, too_high, is_negative } = self;
        let upwards = || is_negative.select(value.like(u64::MAX), 1);
        match rounding {
            Rounding::Nearest => value,
            Rounding::Zero => value - self.is_too_large().resize(value.ty),
            Rounding::Up => value + too_low.select(upwards(), 0),
            Rounding::Down => value - too_high.select(upwards(), 0),
        }
    }

    /// A second rounding, to at least two bits fewer, then gives what rounding the exact result would.
    pub fn round_to_odd(self) -> Val<'b> {
        self.round(Rounding::Zero) | (self.too_low | self.too_high).resize(self.value.ty)
    }

    fn new(value: Val<'b>, too_low: Val<'b>, too_high: Val<'b>) -> Self {
        Self { value, too_low, too_high, is_negative: value.is_negative() }
    }

    fn short_of(value: Val<'b>, shortfall: Val<'b>) -> Self {
        Self::new(value, shortfall.fgt(0.0), shortfall.flt(0.0))
    }

    /// Given `a * b + c`, which is exactly how far `value` falls short.
    fn short_by(value: Val<'b>, a: Val<'b>, b: Val<'b>, c: Val<'b>) -> Self {
        // A remainder that underflows keeps its sign, while an exact zero is positive either way round.
        let is_negative = |remainder: Val<'b>| remainder.is_negative() & remainder.fle(0.0);
        let (low, high) = (is_negative(a.fneg().fma(b, c.fneg())), is_negative(a.fma(b, c)));
        // Zeros of one sign are the exception.
        let is_zero = |x: Val<'b>| x.feq(0.0);
        let all_zero = (is_zero(a) | is_zero(b)) & is_zero(c);
        Self::new(value, low & !all_zero, high & !all_zero)
    }
}

/// `a + b` rounded, and what that left out.
fn exact_sum<'b>(a: Val<'b>, b: Val<'b>) -> (Val<'b>, Val<'b>) {
    let a_is_smaller = a.fabs().flt(b.fabs());
    let (large, small, sum) = (a_is_smaller.select(b, a), a_is_smaller.select(a, b), a.fadd(b));
    (sum, small.fsub(sum.fsub(large)))
}

pub fn sum<'b>(a: Val<'b>, b: Val<'b>) -> Rounded<'b> {
    let (value, rest) = exact_sum(a, b);
    Rounded::short_of(value, rest)
}

pub fn product<'b>(a: Val<'b>, b: Val<'b>) -> Rounded<'b> {
    let value = a.fmul(b);
    Rounded::short_by(value, a, b, value.fneg())
}

pub fn quotient<'b>(a: Val<'b>, b: Val<'b>) -> Rounded<'b> {
    let value = a.fdiv(b);
    Rounded::short_by(value, value.fneg(), b.fabs(), a ^ b.sign())
}

pub fn root(a: Val) -> Rounded {
    let value = a.float(Float::Sqrt);
    Rounded::short_by(value, value.fneg(), value, a)
}

/// Whether `c` is a constant so much larger than `a * b` that the sum lies within a factor of two of it.
pub fn addend_dominates(a: Val, b: Val, c: Val) -> Option<bool> {
    let most = |value| Interval::of(value).map(|known| known.high.max(-known.low));
    let addend = c.as_constant().and(most(c))?;
    Some(most(a)? * most(b)? < addend / 4.0 && addend < f64::from(f32::MAX) / 4.0)
}

/// [`Float::FmaDown`].
pub fn fma_down<'b>(a: Val<'b>, b: Val<'b>, c: Val<'b>) -> Val<'b> {
    let value = a.fma(b, c);
    // A whole multiple of a float is a whole multiple of the least subnormal, so the remainder cannot underflow.
    Rounded { is_negative: c.is_negative(), ..Rounded::short_of(value, a.fma(b, c.fsub(value))) }.round(Rounding::Down)
}

pub fn fused<'b>(a: Val<'b>, b: Val<'b>, c: Val<'b>) -> Rounded<'b> {
    let value = a.fma(b, c);
    if addend_dominates(a, b, c) == Some(true) {
        return Rounded::short_by(value, a, b, c.fsub(value));
    }
    // Scale so that `c - value` neither overflows nor has a part that the product's last bits could hide below.
    let (tiny, up) = if a.ty == B32 { (2f64.powi(-70), 2f64.powi(50)) } else { (2f64.powi(-900), 2f64.powi(110)) };
    let is_tiny = c.fabs().flt(tiny) & value.fabs().flt(tiny);
    let scale = is_tiny.select(a.like(up), c.fsub(value).is_finite().select(a.like(1.0), 0.5));
    let a_is_smaller = a.fabs().flt(b.fabs());
    let (x, y) = (a_is_smaller.select(a, b).fmul(scale), a_is_smaller.select(b, a));
    let (high, low) = exact_sum(c.fmul(scale), value.fmul(scale).fneg());
    // The shortfall is x * y + high + low. Where `low` is not zero, the first sum is exact or far from cancelling it.
    let (first_two, shortfall) = (Rounded::short_by(value, x, y, high), x.fma(y, high).fadd(low));
    let overflowed = !value.is_finite() & a.is_finite() & b.is_finite() & c.is_finite();
    let side = |simple: Val<'b>, full: Val<'b>, overflow: Val<'b>| {
        low.feq(0.0).select(simple, full).unless(overflowed, overflow)
    };
    Rounded::new(
        value,
        side(first_two.too_low, shortfall.fgt(0.0), value.is_negative()),
        side(first_two.too_high, shortfall.flt(0.0), !value.is_negative()),
    )
}

/// A float in a narrower IEEE format.
pub fn narrowed(wide: Val, ty: Type) -> Rounded {
    let value = wide.to_float(ty);
    let back = value.to_float(wide.ty);
    Rounded::new(value, back.flt(wide), back.fgt(wide))
}
