//! When replayed memory counts as the same as the recording. Memory has no types, so floats are told by their looks.

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use conformance::Tolerance;
use half::{bf16, f16};

#[derive(Args)]
#[group(skip)]
pub struct Options {
    /// Let a float differ by this fraction of the recorded value, such as 1e-5. Without a tolerance, every bit counts.
    #[arg(long, value_name = "RELATIVE", value_parser = parse_bound)]
    tolerance: Option<f64>,
    /// Let a float differ by this much more, for results near zero.
    #[arg(long, value_name = "ABSOLUTE", value_parser = parse_bound)]
    absolute_tolerance: Option<f64>,
    /// The types that the tolerance applies to [default: f32, and f64 for kernels that compute in it].
    #[arg(long, value_name = "TYPES", value_delimiter = ',')]
    float: Vec<Float>,
}

fn parse_bound(text: &str) -> Result<f64> {
    let bound: f64 = text.parse()?;
    ensure!(bound.is_finite() && bound >= 0.0, "a tolerance is a number from 0 up");
    Ok(bound)
}

#[derive(Clone, Copy, ValueEnum)]
enum Float {
    F16,
    Bf16,
    F32,
    F64,
}

impl Float {
    fn size(self) -> usize {
        match self {
            Self::F16 | Self::Bf16 => 2,
            Self::F32 => 4,
            Self::F64 => 8,
        }
    }

    /// The value at the start of `bytes`, unless it looks like a small integer: a subnormal, or an unusual NaN.
    fn read(self, bytes: &[u8]) -> Option<f64> {
        let bits = little_endian(bytes.get(..self.size())?);
        let (value, smallest, quiet_nan) = match self {
            Self::F16 => (f16::from_bits(bits as u16).into(), 0.0, f16::NAN.to_bits().into()),
            Self::Bf16 => (bf16::from_bits(bits as u16).into(), f32::MIN_POSITIVE.into(), bf16::NAN.to_bits().into()),
            Self::F32 => (f32::from_bits(bits as u32).into(), f32::MIN_POSITIVE.into(), 0x7fc0_0000),
            Self::F64 => (f64::from_bits(bits), f64::MIN_POSITIVE, 0x7ff8 << 48),
        };
        let all_but_sign = u64::MAX >> (65 - 8 * self.size());
        let is_usual_nan = bits == all_but_sign || bits & all_but_sign == quiet_nan;
        (is_usual_nan || value == 0.0 || value.abs() >= smallest).then_some(value)
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte))
}

/// The types as which a difference may be within the tolerance.
pub struct Judge(Vec<Float>, Tolerance);

impl Options {
    pub fn judge(&self, uses_f64: impl FnOnce() -> bool) -> Judge {
        let types = match self.float[..] {
            _ if self.tolerance.or(self.absolute_tolerance).is_none() => Vec::new(),
            [] if uses_f64() => vec![Float::F32, Float::F64],
            [] => vec![Float::F32],
            _ => self.float.clone(),
        };
        Judge(
            types,
            Tolerance { relative: self.tolerance.unwrap_or(0.0), absolute: self.absolute_tolerance.unwrap_or(0.0) },
        )
    }
}

impl Judge {
    /// Whether the byte `at` is part of a float that is close enough.
    fn admits(&self, got: &[u8], expected: &[u8], at: usize) -> bool {
        self.0.iter().any(|float| {
            let start = at - at % float.size();
            float
                .read(&got[start..])
                .zip(float.read(&expected[start..]))
                .is_some_and(|(got, expected)| self.1.admits(got, expected))
        })
    }
}

/// Those of one buffer.
#[derive(Default)]
pub struct Differences {
    first: Option<String>,
    words: u64,
}

impl Differences {
    /// Compares the piece that starts at `offset`.
    pub fn add(&mut self, judge: &Judge, offset: u64, got: &[u8], expected: &[u8]) {
        if got == expected {
            return;
        }
        for start in (0..got.len()).step_by(4) {
            let word = start..got.len().min(start + 4);
            if word.clone().any(|at| got[at] != expected[at] && !judge.admits(got, expected, at)) {
                self.words += 1;
                self.first.get_or_insert_with(|| {
                    let (got, expected) = (show(got, start), show(expected, start));
                    format!("at offset {}: got {got}, recorded {expected}", offset + start as u64)
                });
            }
        }
    }

    pub fn describe(&self, buffer_size: u64) -> Option<String> {
        Some(format!("{}; {} of its {} words differ", self.first.as_ref()?, self.words, buffer_size.div_ceil(4)))
    }
}

/// The word at `start`, with its value as a float if it looks like one.
fn show(bytes: &[u8], start: usize) -> String {
    let word = format!("{:#010x}", little_endian(&bytes[start..bytes.len().min(start + 4)]));
    let single = Float::F32.read(&bytes[start..]).map(|value| format!(" (f32 {:?})", value as f32));
    word + &single.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use bytemuck::{Pod, cast_slice};

    use super::*;

    fn differs<T: Pod>(uses_f64: bool, got: &[T], expected: &[T]) -> Option<String> {
        let options = Options { tolerance: Some(1e-5), absolute_tolerance: Some(1e-9), float: Vec::new() };
        let mut differences = Differences::default();
        differences.add(&options.judge(|| uses_f64), 1000, cast_slice(got), cast_slice(expected));
        differences.describe(size_of_val(got) as u64)
    }

    #[test]
    fn a_tolerance_admits_close_floats() {
        assert_eq!(
            differs(false, &[1.000001f32, -0.0, 1e-10, -f32::NAN], &[1.0, 0.0, 0.0, f32::from_bits(!0 >> 1)]),
            None
        );
        assert_eq!(differs(true, &[1.000001f64], &[1.0]), None);
        assert_eq!(
            differs(false, &[2.0f32, 1.5, 3.0], &[2.0, 1.0, 4.0]).unwrap(),
            "at offset 1004: got 0x3fc00000 (f32 1.5), recorded 0x3f800000 (f32 1.0); 2 of its 3 words differ"
        );
    }

    #[test]
    fn a_tolerance_hides_neither_integers_nor_half_a_pair() {
        for (got, expected) in [(1, 0), (1_000_001, 1_000_000), (-1, -2), (-1, i32::MAX)] {
            assert!(differs(true, &[got, 0], &[expected, 0]).is_some(), "{got} passed for {expected}");
        }
        assert!(differs(false, &[5.0f32, 1.0], &[7.0, 1.0]).is_some());
        assert!(differs(true, &[1u8, 2, 3], &[1, 2, 4]).is_some());
    }
}
