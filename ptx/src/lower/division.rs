//! Exact f32 division and square root for GPUs, from the hardware's estimates and with no branch. Intel's own take
//! twice the instructions on Xe2, and eight times as many on Arc A.
//!
//! Both make the estimate a little too small, so that one Newton step gives the right result or the float below it.
//! Exact remainders then decide between the two.

use crate::Target;
use crate::ir::*;

/// Estimates are taken to be good to 21 bits.
const SHRINK: f64 = 1.0 - 1.0 / (1 << 20) as f64;

pub fn quotient<'b>(target: &Target, a: Val<'b>, b: Val<'b>) -> Val<'b> {
    let (a, b) = into_range(a, b);
    let inverse = estimate(target, Math::Divide, b).fmul(SHRINK);
    let remainder = |quotient: Val<'b>| b.fneg().fma(quotient, a);
    let first = a.fmul(inverse);
    let low = remainder(first).fma(inverse, first);
    // Only a subnormal can tie. Its remainders are even then, so its last bit breaks the tie.
    let is_low = remainder(low + 1).fabs().flt((remainder(low) | low & 1).fabs());
    let nearest = is_low.select(low + 1, low);
    // For zeros and infinities the first guess is right, and the steps give NaN or lose the sign.
    nearest.fabs().fgt(first.fabs()).select(nearest, first)
}

/// Scales both alike. Unless the quotient is zero or infinite anyway, the divisor and its inverse are then normal, and
/// no remainder underflows.
pub fn into_range<'b>(a: Val<'b>, b: Val<'b>) -> (Val<'b>, Val<'b>) {
    let scale = a.fmul(b).fabs().flt(2f64.powi(-20)).select(a.like(2f64.powi(50)), 2f64.powi(-4));
    (a.fmul(scale), b.fmul(scale))
}

pub fn root<'b>(target: &Target, a: Val<'b>) -> Val<'b> {
    let is_tiny = a.flt(2f64.powi(-90));
    let a = a.unless(is_tiny, a.fmul(2f64.powi(64)));
    let first = estimate(target, Math::Sqrt, a).fmul(SHRINK);
    let half_inverse = estimate(target, Math::Rsqrt, a).fmul(SHRINK / 2.0);
    // For zero and infinity the step gives NaN.
    let low = first.fneg().fma(first, a).fma(half_inverse, first).fmax(first);
    let nearest = low.fneg().fma(low + 1, a).fgt(0.0).select(low + 1, low);
    nearest.unless(is_tiny, nearest.fmul(2f64.powi(-32)))
}

/// A model of a GPU gives results that are up to three places out, so that tests meet whatever the hardware may give.
fn estimate<'b>(target: &Target, op: Math, a: Val<'b>) -> Val<'b> {
    let one = a.like(1.0);
    let exact = match (op, target.is_native) {
        (Math::Divide, true) => return one.float_binary(Float::Native(op), a),
        (_, true) => return a.float(Float::Native(op)),
        (Math::Divide, _) => one.fdiv(a),
        (Math::Sqrt, _) => a.float(Float::Sqrt),
        _ => one.fdiv(a.float(Float::Sqrt)),
    };
    let is_ordinary = exact.is_finite() & exact.fabs().fgt(f64::from(f32::MIN_POSITIVE));
    is_ordinary.select(exact + (a >> 3) % 7 - 3, exact)
}
