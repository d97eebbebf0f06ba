//! Logic, shifts and bit fields.

use super::integer::by_sign;
use super::prelude::*;

const LOGICAL: &str = "pred b16 b32 b64";
const WORDS: &str = "b32 b64";

pub const OPCODES: &[Opcode] = &[
    op("and", 3..=3, LOGICAL, "", |i| i.map(|[a, b]| a & b)),
    op("or", 3..=3, LOGICAL, "", |i| i.map(|[a, b]| a | b)),
    op("xor", 3..=3, LOGICAL, "", |i| i.map(|[a, b]| a ^ b)),
    op("not", 2..=2, LOGICAL, "", |i| i.map(|[a]| !a)),
    op("cnot", 2..=2, "b16 b32 b64", "", |i| i.map(|[a]| a.eq(0).resize(a.ty))),
    op("lop3", 5..=6, "b32", "and or", look_up),
    op("shl", 3..=3, "b16 b32 b64", "", |i| i.set(shift(Binary::Shl, i.src(1)?, i.src_u32(2)?))),
    op("shr", 3..=3, "b16 b32 b64 u16 u32 u64 s16 s32 s64", "", |i| i.set(shift_right(i, i.src(1)?, i.src_u32(2)?))),
    op("shf", 4..=4, "b32", "l r clamp wrap", funnel_shift),
    op("popc", 2..=2, WORDS, "", |i| i.map(|[a]| a.unary(Unary::CountOnes).resize(B32))),
    op("clz", 2..=2, WORDS, "", |i| i.map(|[a]| a.unary(Unary::LeadingZeros).resize(B32))),
    op("brev", 2..=2, WORDS, "", |i| i.map(|[a]| reverse(a))),
    op("bfind", 2..=2, "u32 u64 s32 s64", "shiftamt", find_top_bit),
    op("fns", 4..=4, "b32", "", find_nth_bit),
    op("bfe", 4..=4, "u32 u64 s32 s64", "", extract_field),
    op("bfi", 5..=5, WORDS, "", insert_field),
    op("bmsk", 3..=3, "b32", "clamp wrap", |i| {
        i.map(|[start, width]| field_mask(B32, wrapped(i, start), wrapped(i, width)))
    }),
    op("szext", 3..=3, "u32 s32", "clamp wrap", |i| i.map(|[a, width]| field(i, a, a.like(0), wrapped(i, width)))),
    op("prmt", 4..=4, "b32", "f4e b4e rc8 ecl ecr rc16", permute),
];

/// A shift by any unsigned 32-bit amount.
pub fn shift<'b>(op: Binary, value: Val<'b>, amount: Val<'b>) -> Val<'b> {
    let last = u64::from(value.ty.bits() - 1);
    match op {
        Binary::ShrS => value.sar(amount.min_u(last)),
        _ => amount.le_u(last).select(value.binary(op, amount & last), 0),
    }
}

fn shift_right<'b>(i: &Ins, value: Val<'b>, amount: Val<'b>) -> Val<'b> {
    shift(by_sign(i, Binary::ShrS, Binary::ShrU), value, amount)
}

fn wrapped<'b>(i: &Ins, amount: Val<'b>) -> Val<'b> {
    if i.has("wrap") { amount & 31 } else { amount }
}

fn funnel_shift(i: &Ins) -> Result<()> {
    let ([low, high, amount], left) = (i.sources()?, i.require(&[("l", true), ("r", false)])?);
    let n = amount & 31;
    // Two steps, so that neither is by 32.
    let (shifted, whole_word) = match left {
        true => (high << n | (low >> 1) >> (n ^ 31), low),
        false => (low >> n | (high << 1) << (n ^ 31), high),
    };
    i.set(if i.has("clamp") { shifted.unless(amount.gt_u(31), whole_word) } else { shifted })
}

/// The function of `inputs` whose truth table is `table`, the first input choosing the upper half.
fn truth_table<'b>(b: &'b Builder, table: u64, inputs: &[Val<'b>]) -> Val<'b> {
    let Some((&first, rest)) = inputs.split_first() else { return b.constant(B32, table.wrapping_neg()) };
    let full = (1 << (1 << rest.len())) - 1;
    let (clear, set, of) = (table & full, table >> (1 << rest.len()), |table| truth_table(b, table, rest));
    match () {
        _ if set == clear => of(clear),
        _ if set == full => first | of(clear),
        _ if set == 0 => !first & of(clear),
        _ => of(clear) ^ (first & of(set ^ clear)),
    }
}

fn look_up(i: &Ins) -> Result<()> {
    let result = truth_table(i.b, i.immediate(4)? & 0xff, &i.sources::<3>()?);
    let (destination, predicate) = i.pair(0)?;
    if let Some(combine) = i.pick(&[("and", Binary::And), ("or", Binary::Or)]) {
        i.write(predicate, result.ne(0).binary(combine, i.src_as(5, Scalar::PRED)?))?;
    }
    i.write(destination, result)
}

fn reverse(value: Val) -> Val {
    (0..value.ty.bits().ilog2()).fold(value, |value, step| {
        let distance = 1u64 << step;
        let low_halves = u64::MAX / ((1 << distance) + 1);
        (value & low_halves) << distance | (value >> distance) & low_halves
    })
}

/// The number of the lowest set bit, or the width if there is none.
pub fn trailing_zeros(value: Val) -> Val {
    (!value & (value - 1)).unary(Unary::CountOnes)
}

fn find_top_bit(i: &Ins) -> Result<()> {
    i.map(|[a]| {
        let last = u64::from(a.ty.bits() - 1);
        let significant = if i.ty().is_signed() { a ^ a.sar(last) } else { a };
        let zeros = significant.unary(Unary::LeadingZeros).resize(B32);
        if i.has("shiftamt") { zeros.unless(significant.eq(0), u64::MAX) } else { zeros.like(last) - zeros }
    })
}

fn find_nth_bit(i: &Ins) -> Result<()> {
    let (b, [mask, base, offset]) = (i.b, i.sources()?);
    let (found, seen) = (b.var(b.u32(u32::MAX)), b.var(b.u32(0)));
    let wanted = offset.max_s(-offset).max_u(1);
    b.count(offset.eq(0).select(b.u32(1), 32), |step| {
        let position = offset.is_negative().select(base - step, base + step);
        let is_set = shift(Binary::ShrU, mask, position).has(1);
        b.set(seen, b.get(seen) + is_set.resize(B32));
        b.set(found, b.get(found).unless(is_set & b.get(seen).eq(wanted), position));
    });
    i.set(b.get(found))
}

fn field_mask<'b>(ty: Type, start: Val<'b>, width: Val<'b>) -> Val<'b> {
    shift(Binary::Shl, !shift(Binary::Shl, start.b.constant(ty, u64::MAX), width), start)
}

fn field<'b>(i: &Ins, value: Val<'b>, start: Val<'b>, width: Val<'b>) -> Val<'b> {
    let bits = start.like(u64::from(value.ty.bits()));
    let unused = bits - width.min_u(bits);
    shift_right(i, shift(Binary::Shl, shift_right(i, value, start), unused), unused)
}

/// The hardware reads only a byte of a 32-bit field's position and width.
fn field_bounds<'b>(i: &Ins<'b>, first: usize) -> Result<[Val<'b>; 2]> {
    Ok([i.src_u32(first)?, i.src_u32(first + 1)?].map(|bound| if i.ty().bits() == 32 { bound & 0xff } else { bound }))
}

fn extract_field(i: &Ins) -> Result<()> {
    let (value, [start, width]) = (i.src(1)?, field_bounds(i, 2)?);
    i.set(if i.ty().is_signed() {
        field(i, value, start, width)
    } else {
        shift_right(i, value, start) & field_mask(value.ty, start.like(0), width)
    })
}

fn insert_field(i: &Ins) -> Result<()> {
    let ([inserted, base], [start, width]) = (i.sources()?, field_bounds(i, 3)?);
    let mask = field_mask(base.ty, start, width);
    i.set(base & !mask | shift(Binary::Shl, inserted, start) & mask)
}

fn permute(i: &Ins) -> Result<()> {
    let [a, b, control] = i.sources()?;
    // Each mode is a table of four ordinary selectors.
    let modes = [
        ("f4e", 0x6543_5432_4321_3210),
        ("b4e", 0x0123_7012_6701_5670),
        ("rc8", 0x3333_2222_1111_0000),
        ("ecl", 0x3333_3222_3211_3210),
        ("ecr", 0x3210_2210_1110_0000),
        ("rc16", 0x3232_1010_3232_1010),
    ];
    let selectors = i.pick(&modes).map_or(control, |table| (i.b.u64(table) >> ((control & 3) << 4)).resize(B32));
    i.set((0..4).fold(a.like(0), |result, index| {
        let selector = selectors >> (4 * index);
        let byte = (selector.has(4).select(b, a) >> ((selector & 3) << 3)) & 0xff;
        result | byte.unless(selector.has(8), (byte >> 7) * 0xff) << (8 * index)
    }))
}
