//! The float formats that devices lack: bf16, tf32 and the 8-bit ones.

use super::prelude::*;
use super::rounding;

/// The value of a float of any format, as an IEEE float of at least 32 bits.
pub fn widen(value: Val, ty: Scalar) -> Val {
    match ty.class {
        Class::BFloat => value.resize(B32) << 16,
        Class::E5m2 => (value.resize(B16) << 8).to_float(B32),
        Class::E4m3 => {
            let as_half = value.sign().resize(B16) << 8 | value.magnitude().resize(B16) << 7;
            as_half.to_float(B32).fmul(256.0).unless(value.magnitude().eq(0x7f), NAN)
        }
        _ => value.to_float(value.ty.max(B32)),
    }
}

/// The NaN that NVIDIA's hardware makes.
const NAN: u64 = 0x7fff_ffff;

pub fn nan(like: Val) -> Val {
    like.like(like.ty.sign_bit() - 1)
}

/// The largest finite value of a format of fewer than 32 bits, or of tf32.
pub fn largest(ty: Scalar) -> f64 {
    match ty.class {
        Class::E4m3 => 448.0,
        Class::E5m2 => 57344.0,
        Class::BFloat => f32::from_bits(0x7f7f_0000).into(),
        Class::Tf32 => f32::from_bits(0x7f7f_e000).into(),
        _ => 65504.0,
    }
}

/// Rounds an f32 or f64 to a format that is no wider.
pub fn narrow(value: Val, ty: Scalar, rounding: Rounding) -> Val {
    if value.ty == B64 && ty.bits() < 32 {
        return narrow(rounding::narrowed(value, B32).round_to_odd(), ty, rounding);
    }
    match ty.class {
        Class::BFloat => drop_bits(value, 16, rounding).part(B16, 1),
        Class::Tf32 => drop_bits(value, 13, rounding),
        Class::E4m3 => to_byte(value, 3, 7),
        Class::E5m2 => to_byte(value, 2, 15),
        _ if ty.ir() == value.ty => value,
        _ => rounding::narrowed(value, ty.ir()).round(rounding),
    }
}

/// Rounds away the low bits of an f32.
fn drop_bits(value: Val, count: u64, rounding: Rounding) -> Val {
    let dropped = (1 << count) - 1;
    let increment = match rounding {
        Rounding::Nearest => ((value >> count) & 1) + (dropped >> 1),
        Rounding::Zero => value.like(0),
        Rounding::Down => value.sar(31) & dropped,
        Rounding::Up => !value.sar(31) & dropped,
    };
    (value + increment).unless(value.is_nan(), NAN) & !dropped
}

/// To nearest. The value must be in range, or NaN.
fn to_byte(value: Val, fraction_bits: u64, bias: u64) -> Val {
    // Adding a power of two whose last place is the format's rounds to that place.
    let exponent = (value & B32.infinity()).max_u((128 - bias) << 23);
    let rounder = exponent + ((23 - fraction_bits) << 23);
    let rounded = value.fabs().fadd(rounder).fsub(rounder);
    let magnitude = rounded.fmul(2f64.powi(bias as i32 - 127)) >> (23 - fraction_bits);
    (magnitude | value.sign() >> 24).unless(value.is_nan(), 0x7f).resize(B8)
}
