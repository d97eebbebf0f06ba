//! Works out `f32(f64(integer) * constant)` in integers, for devices that lack f64. CUDA's single-precision sine,
//! cosine and tangent reduce huge angles that way, and have no other f64 in them.

use crate::ir::*;
use Type::{B32, B64};

const FRACTION_BITS: u64 = 52;
/// Of the constant. Within these, every result is a normal f32.
const EXPONENTS: std::ops::RangeInclusive<i64> = -74..=60;

pub fn avoid(function: &mut Function) {
    let cfg = Cfg::new(function);
    let narrows = |inst: &Inst| inst.op == Op::Convert(Conversion::FloatToFloat, Rounding::Nearest) && inst.ty == B32;
    if function.insts(&cfg.order).any(|(.., inst)| narrows(inst) && function[inst.args[0]].ty == B64) {
        Builder::edit(function, |b| {
            rewrite(b, &cfg.order, |_, inst| narrows(inst).then(|| narrowed_product(b.val(inst.args[0])))?);
        });
        super::simplify::simplify(function);
    }
}

fn narrowed_product(product: Val) -> Option<Val> {
    let is_product = product.ty == B64 && matches!(product.op(), Op::Float(Float::Mul | Float::LooseMul));
    let (widened, constant) = is_product.then(|| Some((product.arg(0), product.arg(1).as_constant()?)))??;
    let exponent = (constant >> FRACTION_BITS) as i64 - 1023;
    if widened.op() != Op::Convert(Conversion::SignedToFloat, Rounding::Nearest) || !EXPONENTS.contains(&exponent) {
        return None;
    }
    let integer = widened.arg(0).extend(B64, true);
    let magnitude = integer.unless(integer.is_negative(), -integer);
    let zeros = (magnitude | 1).unary(Unary::LeadingZeros).resize(B32);
    let (left, right) = (round_to_double(magnitude << zeros) << 10, constant << 11 | 1 << 63);
    // The lowest bit stands for all that is below it.
    let high = left.binary(Binary::MulHighU, right) | (left * right).ne(0).resize(B64);
    let more_zeros = high.lt_u(1 << 62).resize(B32) + 1;
    let rounded = round_to_double(high << more_zeros).convert(Conversion::UnsignedToFloat, Rounding::Nearest, B32);
    let scale = (zeros.like((127 + 13 + exponent) as u64) - zeros - more_zeros) << 23;
    Some(rounded.fmul(scale) | integer.part(B32, 1).sign())
}

/// The top 53 bits, rounded to nearest.
fn round_to_double(bits: Val) -> Val {
    let kept = bits >> 11;
    kept + ((bits.resize(B32) & 0x7ff) + (kept.resize(B32) & 1)).gt_u(0x400).resize(B64)
}
