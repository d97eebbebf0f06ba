//! The video instructions: arithmetic on bytes and half-words, scalar and SIMD.

use super::bits::shift;
use super::compare;
use super::convert::range;
use super::prelude::*;
use crate::syntax::{Bracket, Operand};

const TYPES: &str = "u32 s32";
const SCALAR: &str = "sat add min max";
const SHIFT: &str = "sat add min max clamp wrap";
const SIMD: &str = "sat add";
const SIMD_SET: &str = "eq ne lt le gt ge add";

pub const OPCODES: &[Opcode] = &[
    op("vadd", 3..=4, TYPES, SCALAR, scalar),
    op("vsub", 3..=4, TYPES, SCALAR, scalar),
    op("vabsdiff", 3..=4, TYPES, SCALAR, scalar),
    op("vmin", 3..=4, TYPES, SCALAR, scalar),
    op("vmax", 3..=4, TYPES, SCALAR, scalar),
    op("vshl", 3..=4, TYPES, SHIFT, scalar),
    op("vshr", 3..=4, TYPES, SHIFT, scalar),
    op("vset", 3..=4, TYPES, "eq ne lt le gt ge add min max", scalar),
    op("vmad", 4..=4, TYPES, "sat po shr7 shr15", multiply_add),
    op("vadd2", 4..=4, TYPES, SIMD, simd),
    op("vsub2", 4..=4, TYPES, SIMD, simd),
    op("vavrg2", 4..=4, TYPES, SIMD, simd),
    op("vabsdiff2", 4..=4, TYPES, SIMD, simd),
    op("vmin2", 4..=4, TYPES, SIMD, simd),
    op("vmax2", 4..=4, TYPES, SIMD, simd),
    op("vset2", 4..=4, TYPES, SIMD_SET, simd),
    op("vadd4", 4..=4, TYPES, SIMD, simd),
    op("vsub4", 4..=4, TYPES, SIMD, simd),
    op("vavrg4", 4..=4, TYPES, SIMD, simd),
    op("vabsdiff4", 4..=4, TYPES, SIMD, simd),
    op("vmin4", 4..=4, TYPES, SIMD, simd),
    op("vmax4", 4..=4, TYPES, SIMD, simd),
    op("vset4", 4..=4, TYPES, SIMD_SET, simd),
];

/// An operand such as `-a.b10`.
struct Selected {
    register: Operand,
    negated: bool,
    part: Type,
    /// The last one written comes first.
    digits: Vec<u32>,
}

fn selected(i: &Ins, index: usize) -> Result<Selected> {
    let operand = i.operand(index)?;
    let minus = i.inside(operand, Bracket::Minus);
    let (operand, negated) = (minus.map_or(operand, |inner| inner[0]), minus.is_some());
    Ok(match i.inside(operand, Bracket::Selector) {
        Some(&[register, Operand::Unsigned(bits), Operand::Unsigned(digits)]) => {
            let digits = (0..digits.ilog2() / 4).map(|place| (digits >> (4 * place) & 15) as u32).collect();
            Selected { register, negated, part: Type::holding(bits as u32), digits }
        }
        _ => Selected { register: operand, negated, part: B32, digits: Vec::new() },
    })
}

impl Selected {
    fn first_digit(&self) -> u32 {
        self.digits.first().copied().unwrap_or(0)
    }
}

/// The types of the destination and the two sources.
fn types(i: &Ins) -> Result<[Scalar; 3]> {
    if i.name().starts_with("vset") { i.types().map(|[a, b]| [Scalar::U32, a, b]) } else { i.types() }
}

fn scalar_source<'b>(i: &Ins<'b>, index: usize, ty: Scalar) -> Result<Val<'b>> {
    let source = selected(i, index)?;
    Ok(i.read(source.register, ty)?.part(source.part, source.first_digit()).extend(B64, ty.is_signed()))
}

/// On values wide enough that nothing overflows.
fn operate<'b>(i: &Ins, a: Val<'b>, b: Val<'b>) -> Result<Val<'b>> {
    let amount = || if i.has("wrap") { b & 31 } else { b.min_u(32) }.resize(B32);
    Ok(match i.name().trim_end_matches(['2', '4']) {
        "vadd" => a + b,
        "vsub" => a - b,
        "vavrg" => (a + b + (!(a + b).is_negative()).resize(a.ty)).sar(1),
        "vabsdiff" => a.max_s(b) - a.min_s(b),
        "vmin" => a.min_s(b),
        "vmax" => a.max_s(b),
        // The hardware's intermediate result has 34 bits.
        "vshl" => (shift(Binary::Shl, a, amount()) << 30).sar(30),
        "vshr" => shift(Binary::ShrS, a, amount()),
        _ => compare::integers(i, a, b, true)?.resize(a.ty),
    })
}

fn saturated<'b>(i: &Ins, value: Val<'b>, class: Class, part: Type) -> Val<'b> {
    let (low, high) = range(Scalar::new(class, part.bits() as u8));
    if i.has("sat") { value.clamp_s(low as i64, high as i64) } else { value }
}

fn merge<'b>(into: Val<'b>, value: Val<'b>, part: Type, index: u32) -> Val<'b> {
    let position = u64::from(index * part.bits()) % 32;
    into & !(part.mask() << position) | value.resize(part).resize(B32) << position
}

fn scalar(i: &Ins) -> Result<()> {
    let ([to, a_type, b_type], destination) = (types(i)?, selected(i, 0)?);
    let result = saturated(
        i,
        operate(i, scalar_source(i, 1, a_type)?, scalar_source(i, 2, b_type)?)?,
        to.class,
        destination.part,
    );
    let result = match i.pick(&[("add", Binary::Add), ("min", Binary::MinS), ("max", Binary::MaxS)]) {
        Some(op) => result.resize(B32).extend(B64, to.is_signed()).binary(op, scalar_source(i, 3, to)?),
        None if destination.part != B32 => merge(i.src_u32(3)?, result, destination.part, destination.first_digit()),
        None => result,
    };
    i.write(destination.register, result.resize(B32))
}

fn multiply_add(i: &Ins) -> Result<()> {
    let [_, a_type, b_type] = types(i)?;
    let (negate_product, negate_addend) = (selected(i, 1)?.negated != selected(i, 2)?.negated, selected(i, 3)?.negated);
    let signed = a_type.is_signed() || b_type.is_signed() || negate_product || negate_addend;
    let ty = if signed { Scalar::S32 } else { Scalar::U32 };
    let (product, addend) = (scalar_source(i, 1, a_type)? * scalar_source(i, 2, b_type)?, scalar_source(i, 3, ty)?);
    let sum = if negate_product { -product } else { product } + if negate_addend { -addend } else { addend };
    let places = i.pick(&[("shr7", 7), ("shr15", 15)]).unwrap_or(0);
    let result = (sum + u64::from(i.has("po"))).binary(if signed { Binary::ShrS } else { Binary::ShrU }, places);
    i.set(
        if !signed && i.has("sat") { result.min_u(B32.mask()) } else { saturated(i, result, ty.class, B32) }
            .resize(B32),
    )
}

fn simd(i: &Ins) -> Result<()> {
    let part = if i.name().ends_with('2') { B16 } else { B8 };
    let lanes = 32 / part.bits();
    let ([to, a_type, b_type], [destination, a, b]) = (types(i)?, [selected(i, 0)?, selected(i, 1)?, selected(i, 2)?]);
    let words = [i.read(a.register, a_type)?, i.read(b.register, b_type)?];
    let element = |source: &Selected, first: u32, lane: u32, ty: Scalar| {
        let digit = source.digits.get(lane as usize).copied().unwrap_or(first + lane);
        words[(digit / lanes % 2) as usize].part(part, digit % lanes).extend(B32, ty.is_signed())
    };
    let mut result = i.src_u32(3)?;
    for lane in (0..lanes).filter(|lane| destination.digits.is_empty() || destination.digits.contains(lane)) {
        let value =
            saturated(i, operate(i, element(&a, 0, lane, a_type), element(&b, lanes, lane, b_type))?, to.class, part);
        result = if i.has("add") { result + value } else { merge(result, value, part, lane) };
    }
    i.write(destination.register, result)
}
