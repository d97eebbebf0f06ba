//! `cvt`, between every pair of formats.

use super::float::clamped;
use super::interval::Interval;
use super::narrow::{largest, narrow, widen};
use super::prelude::*;
use crate::ir::Conversion;

pub const OPCODES: &[Opcode] = &[
    op(
        "cvt",
        2..=3,
        "u8 u16 u32 u64 s8 s16 s32 s64 f16 bf16 tf32 f32 f64 f16x2 bf16x2 e4m3x2 e5m2x2",
        "rn rz rm rp rna rni rzi rmi rpi ftz sat relu satfinite",
        convert,
    ),
    op("cvt", 3..=4, "u2 s2 u4 s4 u8 s8 u16 s16 s32 b32", "pack sat", pack),
];

fn convert(i: &Ins) -> Result<()> {
    let [to, from] = i.types()?;
    let source = |index| i.read_low(i.operand(index)?, from);
    let one = |value| convert_one(i, value, from.element(), to.element());
    let result = match (to.paired, from.paired) {
        (false, false) => one(source(1)?),
        (true, false) => Val::pack(&[one(source(2)?), one(source(1)?)]),
        (true, true) => {
            let pair = source(1)?;
            Val::pack(&[0, 1].map(|index| one(pair.part(from.element().ir(), index))))
        }
        (false, true) => return Err(i.refused()),
    };
    i.write_extended(i.operands[0], result, to.is_signed())
}

fn convert_one<'b>(i: &Ins, value: Val<'b>, from: Scalar, to: Scalar) -> Val<'b> {
    // `.ftz` concerns only what is, or becomes, an f32; and the hardware ignores it on the way to f16.
    let source = || {
        widen(value, from).flush_if(
            i.has("ftz") && (from == Scalar::F32 && to != Scalar::F16 || to == Scalar::F32 && from == Scalar::BF16),
        )
    };
    match (from.is_float(), to.is_float()) {
        (false, false) if i.has("sat") => saturate(value, from, to),
        (false, false) => value.extend(to.ir(), from.is_signed()),
        (true, false) => float_to_integer(i, source(), to),
        (false, true) => clamped(i, integer_to_float(value, from, to, i.rounding()), to),
        (true, true) if i.has("ftz") && (from, to) == (Scalar::F64, Scalar::F32) => {
            clamped(i, float_to_float(i, value, to).flush_by(float_to_float(i, value.fmul(2.0), to)), to)
        }
        (true, true) => clamped(i, float_to_float(i, source(), to).flush_if(i.has("ftz") && to == Scalar::F32), to),
    }
}

/// The least and greatest values of an integer type.
pub fn range(ty: Scalar) -> (i128, i128) {
    if ty.is_signed() { (-1 << (ty.bits() - 1), (1 << (ty.bits() - 1)) - 1) } else { (0, (1 << ty.bits()) - 1) }
}

fn clamp_to(value: Val, from: Scalar, to: Scalar) -> Val {
    let ((from_low, from_high), (low, high)) = (range(from), range(to));
    let value = if low > from_low { value.max_s(low as u64) } else { value };
    match high < from_high {
        true if from.is_signed() => value.min_s(high as u64),
        true => value.min_u(high as u64),
        false => value,
    }
}

fn saturate(value: Val, from: Scalar, to: Scalar) -> Val {
    clamp_to(value, from, to).extend(to.ir(), from.is_signed())
}

fn float_to_integer<'b>(i: &Ins, value: Val<'b>, to: Scalar) -> Val<'b> {
    let whole = if i.rounding() == Rounding::Zero { value } else { value.float(Float::Round(i.rounding())) };
    let ((low, high), signed) = (range(to), to.is_signed());
    let for_nan = if value.ty == B64 || to.bits() == 64 { to.ir().sign_bit() } else { 0 };
    let plain = |whole: Val<'b>| {
        let conversion = if signed || to.bits() < 32 { Conversion::FloatToSigned } else { Conversion::FloatToUnsigned };
        whole.convert(conversion, Rounding::Zero, to.ir().max(B32)).resize(to.ir())
    };
    let known = Interval::of(whole);
    if known.is_some_and(|known| known.low >= low as f64 && known.high <= high as f64 && to.bits() < 64) {
        return plain(whole);
    }
    if i.target().is_native && value.ty == B32 && for_nan == 0 {
        return whole.convert(Conversion::FloatToInteger { signed }, Rounding::Zero, to.ir());
    }
    let not_below = plain(whole).unless(whole.fle(low as f64), low as u64);
    not_below.unless(whole.like((high + 1) as f64).fle(whole), high as u64).unless(value.is_nan(), for_nan)
}

fn integer_to_float(value: Val, from: Scalar, to: Scalar, rounding: Rounding) -> Val {
    let conversion = if from.is_signed() { Conversion::SignedToFloat } else { Conversion::UnsignedToFloat };
    let ty = to.ir().max(B32);
    let is_exact = u64::from(from.bits()) <= ty.fraction_bits();
    let value = value.extend(value.ty.max(B32), from.is_signed());
    let rounded = |rounding| value.convert(conversion, if is_exact { Rounding::Nearest } else { rounding }, ty);
    match to.bits() {
        32.. => rounded(rounding),
        // Whatever f32 cannot hold exactly is beyond f16 anyway.
        _ if is_exact || to == Scalar::F16 => narrow(rounded(Rounding::Nearest), to, rounding),
        _ => narrow(
            rounded(Rounding::Zero) | rounded(Rounding::Down).ne(rounded(Rounding::Up)).resize(B32),
            to,
            rounding,
        ),
    }
}

fn float_to_float<'b>(i: &Ins, mut value: Val<'b>, to: Scalar) -> Val<'b> {
    if ["rni", "rzi", "rmi", "rpi"].iter().any(|word| i.has(word)) {
        value = value.float(Float::Round(i.rounding()));
    }
    if i.has("satfinite") {
        value = value.unless(value.fabs().fgt(largest(to)), value.sign() | value.like(largest(to)));
    }
    match () {
        _ if to.ir() > value.ty => value.to_float(to.ir()),
        _ if i.has("rna") => (value + 0x1000).unless(!value.is_finite(), value) & !0x1fff,
        _ => narrow(value, to, i.rounding()),
    }
}

fn pack(i: &Ins) -> Result<()> {
    let to = i.mnemonic.types[0];
    let bits = u64::from(to.bits());
    let field = |index| Ok(clamp_to(i.src_as(index, Scalar::S32)?, Scalar::S32, to) & ((1 << bits) - 1));
    let both = field(1)? << bits | field(2)?;
    i.set(if bits < 16 { i.src_u32(3)? << (2 * bits) | both } else { both })
}
