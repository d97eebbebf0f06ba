//! Integer arithmetic.

use super::prelude::*;

const TYPES: &str = "u16 u32 u64 s16 s32 s64";
const WITH_PAIRS: &str = "u16 u32 u64 s16 s32 s64 u16x2 s16x2";
const WORDS: &str = "u32 u64 s32 s64";

pub const OPCODES: &[Opcode] = &[
    op("add", 3..=3, WITH_PAIRS, "sat cc", add),
    op("addc", 3..=3, WORDS, "cc", add),
    op("sub", 3..=3, WITH_PAIRS, "sat cc", subtract),
    op("subc", 3..=3, WORDS, "cc", subtract),
    op("mul", 3..=3, TYPES, "lo hi wide", |i| i.set(product(i)?)),
    op("mad", 4..=4, TYPES, "lo hi wide sat cc", multiply_add),
    op("madc", 4..=4, WORDS, "lo hi cc", multiply_add),
    op("mul24", 3..=3, "u32 s32", "lo hi", |i| i.set(product24(i)?)),
    op("mad24", 4..=4, "u32 s32", "lo hi sat", |i| i.set(sum(i, product24(i)?, i.src(3)?))),
    op("sad", 4..=4, TYPES, "", |i| i.map(|[a, b, c]| c + (maximum(i, a, b) - minimum(i, a, b)))),
    op("div", 3..=3, TYPES, "", |i| divide(i, by_sign(i, Binary::DivS, Binary::DivU))),
    op("rem", 3..=3, TYPES, "", |i| divide(i, by_sign(i, Binary::RemS, Binary::RemU))),
    op("abs", 2..=2, "s16 s32 s64", "", |i| i.map(|[a]| a.max_s(-a))),
    op("neg", 2..=2, "s16 s32 s64", "", |i| i.map(|[a]| -a)),
    op("min", 3..=3, WITH_PAIRS, "relu", |i| i.map(|[a, b]| relu(i, minimum(i, a, b)))),
    op("max", 3..=3, WITH_PAIRS, "relu", |i| i.map(|[a, b]| relu(i, maximum(i, a, b)))),
    op("dp4a", 4..=4, "u32 s32", "", |i| dot_product(i, B8)),
    op("dp2a", 4..=4, "u32 s32", "lo hi", |i| dot_product(i, B16)),
];

pub fn by_sign<T>(i: &Ins, signed: T, unsigned: T) -> T {
    if i.ty().is_signed() { signed } else { unsigned }
}

fn minimum<'b>(i: &Ins, a: Val<'b>, b: Val<'b>) -> Val<'b> {
    a.binary(by_sign(i, Binary::MinS, Binary::MinU), b)
}

fn maximum<'b>(i: &Ins, a: Val<'b>, b: Val<'b>) -> Val<'b> {
    a.binary(by_sign(i, Binary::MaxS, Binary::MaxU), b)
}

/// PTX leaves division by zero open. The hardware gives all ones, and a back end would drop all tests for that zero.
fn divide(i: &Ins, op: Binary) -> Result<()> {
    i.map(|[a, b]| a.binary(op, b.binary(Binary::MaxU, 1)).unless(b.eq(0), u64::MAX))
}

fn relu<'b>(i: &Ins, value: Val<'b>) -> Val<'b> {
    if i.has("relu") { value.max_s(0) } else { value }
}

/// The flag of the extended-precision instructions. After a subtraction it is set when nothing was borrowed.
fn carry_flag(i: &Ins) -> crate::ir::Var {
    i.frame.register(Scalar::PRED, u32::MAX)
}

pub fn saturated<'b>(op: Binary, a: Val<'b>, b: Val<'b>) -> Val<'b> {
    a.extend(B64, true).binary(op, b.extend(B64, true)).clamp_s(i32::MIN.into(), i32::MAX.into()).resize(a.ty)
}

fn sum_with_carry<'b>(i: &Ins<'b>, a: Val<'b>, b: Val<'b>, carry: Val<'b>) -> Val<'b> {
    let partial = a + b;
    let total = partial + carry.resize(a.ty);
    if i.has("cc") {
        i.b.set(carry_flag(i), partial.lt_u(a) | (carry & total.eq(0)));
    }
    total
}

fn sum<'b>(i: &Ins<'b>, a: Val<'b>, b: Val<'b>) -> Val<'b> {
    match i.name() {
        "addc" | "madc" => sum_with_carry(i, a, b, i.b.get(carry_flag(i))),
        _ if i.has("cc") => sum_with_carry(i, a, b, i.b.bool(false)),
        _ if i.has("sat") => saturated(Binary::Add, a, b),
        _ => a + b,
    }
}

fn add(i: &Ins) -> Result<()> {
    i.map(|[a, b]| sum(i, a, b))
}

fn subtract(i: &Ins) -> Result<()> {
    i.map(|[a, b]| match i.name() {
        "subc" => sum_with_carry(i, a, !b, i.b.get(carry_flag(i))),
        _ if i.has("cc") => sum_with_carry(i, a, !b, i.b.bool(true)),
        _ if i.has("sat") => saturated(Binary::Sub, a, b),
        _ => a - b,
    })
}

#[derive(Clone, Copy)]
enum Part {
    Low,
    High,
    Whole,
}

fn product<'b>(i: &Ins<'b>) -> Result<Val<'b>> {
    let [a, b] = i.sources()?;
    let whole = || {
        let widen = |value: Val<'b>| value.extend(Type::holding(2 * a.ty.bits()), i.ty().is_signed());
        widen(a) * widen(b)
    };
    Ok(match (i.require(&[("lo", Part::Low), ("wide", Part::Whole), ("hi", Part::High)])?, a.ty) {
        (Part::Low, _) => a * b,
        (Part::Whole, B64) => return Err(invalid!("`.wide` needs a type of 16 or 32 bits")),
        (Part::Whole, _) => whole(),
        (Part::High, B16) => whole().part(B16, 1),
        (Part::High, _) => a.binary(by_sign(i, Binary::MulHighS, Binary::MulHighU), b),
    })
}

fn multiply_add(i: &Ins) -> Result<()> {
    let product = product(i)?;
    i.set(sum(i, product, i.src_as(3, Scalar::new(Class::Bits, product.ty.bits() as u8))?))
}

fn product24<'b>(i: &Ins<'b>) -> Result<Val<'b>> {
    let [a, b] = i.sources()?.map(|value| (value << 8).binary(by_sign(i, Binary::ShrS, Binary::ShrU), 8));
    Ok(match i.require(&[("lo", Part::Low), ("hi", Part::High)])? {
        Part::High => ((a.extend(B64, true) * b.extend(B64, true)) >> 16).resize(B32),
        _ => a * b,
    })
}

fn dot_product(i: &Ins, element: Type) -> Result<()> {
    let ([a_type, b_type], [a, b, c]) = (i.types()?, i.sources()?);
    let first_byte = if i.has("hi") { 2 } else { 0 };
    i.set((0..32 / element.bits()).fold(c, |sum, index| {
        sum + a.part(element, index).extend(B32, a_type.is_signed())
            * b.part(B8, first_byte + index).extend(B32, b_type.is_signed())
    }))
}
