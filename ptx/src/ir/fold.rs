//! Simplifies one instruction, looking no further than its arguments' arguments.
//!
//! The back ends optimise too. These rules exist to let our own analyses see constants, and to keep SPIR-V small.

use super::*;
use Binary::*;

/// A simpler value for the operation, if there is one.
pub fn fold<'b>(b: &'b Builder, op: Op, ty: Type, args: &[Val<'b>]) -> Option<Val<'b>> {
    match (op, args) {
        (Op::Binary(op), &[x, y]) => binary(op, x, y),
        (Op::Compare(op), &[x, y]) => compare(op, x, y),
        (Op::Unary(op), &[x]) => unary(op, ty, x),
        (Op::Select, &[condition, then, otherwise]) => match condition.as_constant() {
            Some(truth) => Some(if truth != 0 { then } else { otherwise }),
            None if then.id == otherwise.id => Some(then),
            None => match (ty, then.as_constant()?, otherwise.as_constant()?) {
                (Type::Bool, truth, _) => Some(condition ^ (truth ^ 1)),
                _ => None,
            },
        },
        (Op::Row(Row::Any | Row::Lane(_)), &[x]) => x.as_constant().map(|_| x),
        (Op::Float(Float::Neg), &[x]) => Some(b.constant(ty, x.as_constant()? ^ ty.sign_bit())),
        (Op::Float(Float::Abs), &[x]) => Some(b.constant(ty, x.as_constant()? & !ty.sign_bit())),
        (Op::FloatCompare(op), &[x, y]) => {
            let (x, y) = (float_value(x)?, float_value(y)?);
            Some(b.bool(match op {
                FloatCompare::Eq => x == y,
                FloatCompare::Ne => x.partial_cmp(&y).is_some_and(|order| order.is_ne()),
                FloatCompare::Lt => x < y,
                FloatCompare::Le => x <= y,
                FloatCompare::Unordered => x.is_nan() || y.is_nan(),
            }))
        }
        _ => None,
    }
}

fn float_value(x: Val) -> Option<f64> {
    let bits = x.as_constant()?;
    Some(match x.ty {
        Type::B16 => half::f16::from_bits(bits as u16).to_f64(),
        Type::B32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    })
}

pub fn evaluate(op: Binary, ty: Type, x: u64, y: u64) -> u64 {
    let (sx, sy) = (ty.sign_extend(x), ty.sign_extend(y));
    match op {
        Add => x.wrapping_add(y),
        Sub => x.wrapping_sub(y),
        Mul => x.wrapping_mul(y),
        MulHighU => ((u128::from(x) * u128::from(y)) >> ty.bits()) as u64,
        MulHighS => ((i128::from(sx) * i128::from(sy)) >> ty.bits()) as u64,
        DivU | DivS | RemU | RemS if y == 0 => u64::MAX,
        DivU => x / y,
        DivS => sx.wrapping_div(sy) as u64,
        RemU => x % y,
        RemS => sx.wrapping_rem(sy) as u64,
        And => x & y,
        Or => x | y,
        Xor => x ^ y,
        Shl => x.wrapping_shl(y as u32),
        ShrU => x.wrapping_shr(y as u32),
        ShrS => sx.wrapping_shr(y as u32) as u64,
        MinU => x.min(y),
        MinS => sx.min(sy) as u64,
        MaxU => x.max(y),
        MaxS => sx.max(sy) as u64,
    }
}

fn binary<'b>(op: Binary, x: Val<'b>, y: Val<'b>) -> Option<Val<'b>> {
    let (ty, commutes) = (x.ty, !matches!(op, Sub | DivU | DivS | RemU | RemS | Shl | ShrU | ShrS));
    let c = match (x.as_constant(), y.as_constant()) {
        (Some(cx), Some(cy)) => return Some(x.like(evaluate(op, ty, cx, cy))),
        (Some(_), None) if commutes => return Some(y.binary(op, x)),
        (Some(0), None) if op != Sub => return Some(x),
        (None, None) if x.id == y.id && matches!(op, And | Or) => return Some(x),
        (None, None) if x.id == y.id && matches!(op, Sub | Xor) => return Some(x.like(0)),
        (_, None) => return None,
        (None, Some(c)) => c,
    };
    match op {
        Add | Sub | Or | Xor | Shl | ShrU | ShrS if c == 0 => Some(x),
        Mul | And | MinU if c == 0 => Some(y),
        // A back end takes these as licence to drop the code around them.
        DivU | DivS | RemU | RemS if c == 0 => Some(x.like(u64::MAX)),
        Shl | ShrU | ShrS if c >= ty.bits().into() => Some(x.like(0)),
        // The sign of a thread's number, as in a signed division of it.
        ShrS | ShrU if maximum(x) >> c == 0 && maximum(x) < ty.sign_bit() => Some(x.like(0)),
        Mul | DivU | DivS if c == 1 => Some(x),
        And if c == ty.mask() || ((c + 1).is_power_of_two() && maximum(x) <= c) => Some(x),
        Or if c == ty.mask() => Some(y),
        DivU if c.is_power_of_two() => Some(x >> u64::from(c.ilog2())),
        RemU if c.is_power_of_two() => Some(x & (c - 1)),
        DivS | RemS if c.is_power_of_two() && c != ty.sign_bit() => {
            let rounded = x + (x.sar(u64::from(ty.bits() - 1)) & (c - 1));
            Some(if op == DivS { rounded.sar(u64::from(c.ilog2())) } else { x - (rounded & !(c - 1)) })
        }
        Sub => Some(x + c.wrapping_neg()),
        Shl | ShrU if x.op() == Op::Binary(op) => Some(x.arg(0).binary(op, x.arg(1).as_constant()? + c)),
        Add | Mul | And | Or | Xor if x.op() == Op::Binary(op) => {
            Some(x.arg(0).binary(op, evaluate(op, ty, x.arg(1).as_constant()?, c)))
        }
        _ => None,
    }
}

/// An upper bound on the unsigned value, from the instructions nearest to it.
fn maximum(x: Val) -> u64 {
    bound(x, 5).filter(|&most| most <= x.ty.mask()).unwrap_or(x.ty.mask())
}

/// Beyond the type's range where the value may have wrapped.
fn bound(x: Val, depth: u32) -> Option<u64> {
    let of = |index: usize| bound(x.arg(index), depth.checked_sub(1)?);
    match x.op() {
        Op::Const(c) => Some(c),
        Op::Binary(And | MinU) => [of(0), of(1)].into_iter().flatten().filter(|&most| most <= x.ty.mask()).min(),
        Op::Binary(Or | Xor) => Some((of(0)? | of(1)?).checked_add(1)?.checked_next_power_of_two()? - 1),
        Op::Binary(Add) => of(1)?.checked_add(of(0)?),
        Op::Binary(Mul) => of(1)?.checked_mul(of(0)?),
        Op::Binary(Shl) => {
            x.arg(1).as_constant().and_then(|places| of(0)?.checked_mul(1u64.checked_shl(places as u32)?))
        }
        Op::Binary(RemU) => x.arg(1).as_constant()?.checked_sub(1),
        Op::Input(Input::Lane) => Some(31),
        Op::Input(input) => {
            x.b.function().input_bounds.iter().find(|known| known.0 == input).map(|known| known.1.into())
        }
        _ => None,
    }
}

pub fn holds(op: Compare, ty: Type, x: u64, y: u64) -> bool {
    match op {
        Compare::Eq => x == y,
        Compare::Ne => x != y,
        Compare::LtU => x < y,
        Compare::LtS => ty.sign_extend(x) < ty.sign_extend(y),
        Compare::LeU => x <= y,
        Compare::LeS => ty.sign_extend(x) <= ty.sign_extend(y),
    }
}

fn compare<'b>(op: Compare, x: Val<'b>, y: Val<'b>) -> Option<Val<'b>> {
    let truth = match (op, x.as_constant(), y.as_constant()) {
        (_, Some(cx), Some(cy)) => holds(op, x.ty, cx, cy),
        (Compare::LeS | Compare::LtS, _, Some(c)) if maximum(x) < c && c < x.ty.sign_bit() => true,
        (Compare::LtS, _, Some(0)) if maximum(x) < x.ty.sign_bit() => false,
        (Compare::LtU, _, Some(c)) if maximum(x) < c => true,
        (Compare::LeU, _, Some(c)) if maximum(x) <= c => true,
        // Unoptimised code tests `this` for null, which would keep the object in memory.
        (Compare::Eq | Compare::Ne, _, Some(0)) if is_in_window(x) => op == Compare::Ne,
        (Compare::Eq | Compare::Ne, _, Some(c)) if x.op() == Op::Select => {
            // A predicate that went through an integer.
            let matches = |arm: usize| Some(x.b.bool((x.arg(arm).as_constant()? == c) == (op == Compare::Eq)));
            return Some(x.arg(0).select(matches(1)?, matches(2)?));
        }
        _ => return None,
    };
    Some(x.b.bool(truth))
}

fn is_in_window(address: Val) -> bool {
    let is_displaced =
        address.op() == Op::Binary(Add) && address.arg(1).as_constant().is_some_and(|offset| offset >> 32 == 0);
    matches!(if is_displaced { address.arg(0) } else { address }.op(), Op::Window(_))
}

fn unary(op: Unary, ty: Type, x: Val) -> Option<Val> {
    use Unary::*;
    if let Some(c) = x.as_constant() {
        return Some(x.b.constant(
            ty,
            match op {
                ZeroExtend | Truncate => c,
                SignExtend | WidenOffset => x.ty.sign_extend(c) as u64,
                LeadingZeros => (c.leading_zeros() - (64 - ty.bits())).into(),
                CountOnes => c.count_ones().into(),
                Flush | FlushResult if c & ty.infinity() == 0 => c & ty.sign_bit(),
                Flush | FlushResult => c,
            },
        ));
    }
    match (op, x.op()) {
        (Truncate, Op::Unary(inner @ (ZeroExtend | SignExtend | Truncate))) => {
            Some(x.arg(0).extend(ty, inner == SignExtend))
        }
        // Cheaper on a GPU; and the CPU back end gets the stride of a truncated 64-bit index wrong.
        (Truncate, Op::Binary(binary)) if ty == Type::B32 && is_narrow_arithmetic(x, 4) => {
            Some(x.arg(0).resize(ty).binary(binary, x.arg(1).resize(ty)))
        }
        (ZeroExtend | SignExtend, Op::Unary(ZeroExtend)) => Some(x.arg(0).resize(ty)),
        (SignExtend, Op::Unary(SignExtend)) => Some(x.arg(0).extend(ty, true)),
        (
            Flush,
            Op::Unary(Flush | FlushResult) | Op::Convert(Conversion::SignedToFloat | Conversion::UnsignedToFloat, _),
        ) => Some(x),
        (Flush, Op::Float(Float::Round(_))) => Some(x),
        (Flush, Op::Float(Float::Neg | Float::Abs)) if matches!(x.arg(0).op(), Op::Unary(Flush | FlushResult)) => {
            Some(x)
        }
        _ => None,
    }
}

/// Whether the low 32 bits of a value can be worked out from 32-bit values alone.
fn is_narrow_arithmetic(x: Val, depth: u32) -> bool {
    let from_narrow = |index| depth > 0 && is_narrow_arithmetic(x.arg(index), depth - 1);
    match x.op() {
        Op::Const(_) | Op::Unary(Unary::ZeroExtend | Unary::SignExtend) => true,
        Op::Binary(Add | Sub | Mul) => from_narrow(0) && from_narrow(1),
        Op::Binary(Shl) => x.arg(1).as_constant().is_some_and(|places| places < 32) && from_narrow(0),
        _ => false,
    }
}
