//! When two register values count as the same.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, Deserialize)]
pub struct Tolerance {
    pub relative: f64,
    pub absolute: f64,
}

impl Tolerance {
    pub fn admits(self, got: f64, want: f64) -> bool {
        if got.is_finite() && want.is_finite() {
            (got - want).abs() <= self.relative * want.abs() + self.absolute
        } else {
            got == want || (got.is_nan() && want.is_nan())
        }
    }
}

/// Compares values of the PTX type `kind`. Any NaN equals any NaN, and without a tolerance all else is bit-exact.
pub fn agree(got: u64, want: u64, kind: &str, tolerance: Option<Tolerance>) -> bool {
    if got == want {
        return true;
    }
    let element = kind.trim_end_matches("x2");
    let Some(format) = Format::of(element) else { return false };
    if element != kind {
        let (width, low) = (format.width(), (1 << format.width()) - 1);
        return agree(got >> width, want >> width, element, tolerance)
            && agree(got & low, want & low, element, tolerance);
    }
    let (got, want) = (format.value(got), format.value(want));
    tolerance.map_or(got.is_nan() && want.is_nan(), |tolerance| tolerance.admits(got, want))
}

#[derive(Clone, Copy)]
struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
}

impl Format {
    fn of(kind: &str) -> Option<Self> {
        let (exponent_bits, fraction_bits) = match kind {
            "e5m2" => (5, 2),
            "f16" => (5, 10),
            "bf16" => (8, 7),
            "f32" => (8, 23),
            "f64" => (11, 52),
            _ => return None,
        };
        Some(Self { exponent_bits, fraction_bits })
    }

    fn width(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    fn value(self, bits: u64) -> f64 {
        if self.width() == 64 {
            return f64::from_bits(bits);
        }
        let all_ones = (1 << self.exponent_bits) - 1;
        let (exponent, fraction) = (bits >> self.fraction_bits & all_ones, bits & ((1 << self.fraction_bits) - 1));
        let sign = if bits >> (self.width() - 1) == 0 { 1.0 } else { -1.0 };
        if exponent == all_ones {
            return if fraction == 0 { sign * f64::INFINITY } else { f64::NAN };
        }
        let significand = fraction | u64::from(exponent != 0) << self.fraction_bits;
        let scale = exponent.max(1) as i32 - (all_ones / 2) as i32 - self.fraction_bits as i32;
        sign * significand as f64 * 2f64.powi(scale)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exact_comparison_forgives_only_nan_payloads() {
        assert!(agree(0x7e00_3c00, 0xffff_3c00, "f16x2", None));
        assert!(!agree(0x7e00_3c01, 0x7e00_3c00, "f16x2", None));
        assert!(!agree(0x8000_0000, 0, "f32", None));
        assert!(!agree(0x7fc0_0000, 0x7fff_ffff, "b32", None));
    }

    #[test]
    fn a_tolerance_bounds_finite_values_only() {
        let one_ulp = Some(Tolerance { relative: f32::EPSILON.into(), absolute: 0.0 });
        assert!(agree(0x3f80_0001, 0x3f80_0000, "f32", one_ulp));
        assert!(!agree(0x3f80_0002, 0x3f80_0000, "f32", one_ulp));
        assert!(!agree(0x7f7f_ffff, 0x7f80_0000, "f32", one_ulp));
    }
}
