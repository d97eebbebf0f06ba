//! Comparisons and selections.

use super::float::flushed;
use super::narrow::widen;
use super::prelude::*;
use crate::ir::{Compare, FloatCompare};

const COMPARED: &str = "b16 b32 b64 u16 u32 u64 s16 s32 s64 f16 f16x2 bf16 bf16x2 f32 f64";
const RELATIONS: &str = "eq ne lt le gt ge lo ls hi hs equ neu ltu leu gtu geu num nan and or xor ftz";
const SELECTED: &str = "b16 b32 b64 u16 u32 u64 s16 s32 s64 f32 f64";

pub const OPCODES: &[Opcode] = &[
    op("setp", 3..=4, COMPARED, RELATIONS, set_predicate),
    op("set", 3..=4, COMPARED, RELATIONS, set),
    op("selp", 4..=4, SELECTED, "", |i| i.set(i.src_as(3, Scalar::PRED)?.select(i.src(1)?, i.src(2)?))),
    op("slct", 4..=4, SELECTED, "ftz", select_by_sign),
    op("testp", 2..=2, "f32 f64", "finite infinite number notanumber normal subnormal", test),
];

/// The relation that the instruction names, between two integers.
pub fn integers<'b>(i: &Ins, a: Val<'b>, b: Val<'b>, signed: bool) -> Result<Val<'b>> {
    let (lt, le) = if signed { (Compare::LtS, Compare::LeS) } else { (Compare::LtU, Compare::LeU) };
    let (op, swapped) = i.require(&[
        ("eq", (Compare::Eq, false)),
        ("ne", (Compare::Ne, false)),
        ("lt", (lt, false)),
        ("le", (le, false)),
        ("gt", (lt, true)),
        ("ge", (le, true)),
        ("lo", (Compare::LtU, false)),
        ("ls", (Compare::LeU, false)),
        ("hi", (Compare::LtU, true)),
        ("hs", (Compare::LeU, true)),
    ])?;
    Ok(if swapped { b.compare(op, a) } else { a.compare(op, b) })
}

fn floats<'b>(i: &Ins, a: Val<'b>, b: Val<'b>) -> Result<Val<'b>> {
    use FloatCompare::*;
    // A relation that holds for NaN is the negation of one that does not.
    let (op, swapped, negated) = i.require(&[
        ("eq", (Eq, false, false)),
        ("ne", (Ne, false, false)),
        ("lt", (Lt, false, false)),
        ("le", (Le, false, false)),
        ("gt", (Lt, true, false)),
        ("ge", (Le, true, false)),
        ("equ", (Ne, false, true)),
        ("neu", (Eq, false, true)),
        ("ltu", (Le, true, true)),
        ("leu", (Lt, true, true)),
        ("gtu", (Le, false, true)),
        ("geu", (Lt, false, true)),
        ("nan", (Unordered, false, false)),
        ("num", (Unordered, false, true)),
    ])?;
    Ok(if swapped { b.float_compare(op, a) } else { a.float_compare(op, b) } ^ u64::from(negated))
}

/// The comparison of the sources, or of one half of them.
fn relation<'b>(i: &Ins<'b>, half: u32) -> Result<Val<'b>> {
    let ty = i.ty().element();
    let [a, b] = i.sources()?.map(|source| source.part(ty.ir(), half));
    if ty.is_float() {
        floats(i, widen(flushed(i, a), ty), widen(flushed(i, b), ty))
    } else {
        integers(i, a, b, ty.is_signed())
    }
}

fn combined<'b>(i: &Ins<'b>, truth: Val<'b>) -> Result<Val<'b>> {
    Ok(match i.pick(&[("and", Binary::And), ("or", Binary::Or), ("xor", Binary::Xor)]) {
        Some(op) => truth.binary(op, i.src_as(3, Scalar::PRED)?),
        None => truth,
    })
}

fn set_predicate(i: &Ins) -> Result<()> {
    let ((first, second), truth) = (i.pair(0)?, relation(i, 0)?);
    let result = combined(i, truth)?;
    if first != i.operands[0] {
        i.write(second, combined(i, if i.ty().paired { relation(i, 1)? } else { !truth })?)?;
    }
    i.write(first, result)
}

fn set(i: &Ins) -> Result<()> {
    let [to, from] = i.types()?;
    let width = Type::holding(to.bits() >> u32::from(from.paired));
    let one = if to.is_float() { one_in(i.b, to.element()) } else { i.b.constant(width, u64::MAX) };
    if one.ty != width {
        return Err(i.refused());
    }
    let half = |index| Ok(combined(i, relation(i, index)?)?.select(one, 0));
    i.set(if from.paired { Val::pack(&[half(0)?, half(1)?]) } else { half(0)? })
}

fn select_by_sign(i: &Ins) -> Result<()> {
    let [ty, selector] = i.types()?;
    let c = i.src(3)?;
    let first = if selector.is_float() { c.like(0).fle(flushed(i, c)) } else { !c.is_negative() };
    i.set(first.select(i.src_as(1, ty)?, i.src_as(2, ty)?))
}

fn test(i: &Ins) -> Result<()> {
    let magnitude = i.src(1)?.magnitude();
    let infinity = magnitude.ty.infinity();
    let subnormal = (magnitude - 1).lt_u((1 << magnitude.ty.fraction_bits()) - 1);
    i.set(i.require(&[
        ("finite", magnitude.lt_u(infinity)),
        ("infinite", magnitude.eq(infinity)),
        ("number", magnitude.le_u(infinity)),
        ("notanumber", magnitude.gt_u(infinity)),
        ("normal", magnitude.lt_u(infinity) & !subnormal),
        ("subnormal", subnormal),
    ])?)
}

fn one_in(b: &Builder, ty: Scalar) -> Val<'_> {
    if ty == Scalar::BF16 { b.float(B32, 1.0).part(B16, 1) } else { b.float(ty.ir(), 1.0) }
}
