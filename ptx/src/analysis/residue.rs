//! The low bits of a value as a sum of multiples of other values. Widening and wrapping leave low bits alone.

use crate::ir::*;

const MOST_STEPS: u32 = 64;

#[derive(Default, PartialEq)]
pub struct Residue {
    /// Values with their factors, in order. None has a factor of zero.
    pub terms: Vec<(Value, u64)>,
    pub constant: u64,
}

/// The lowest `bits` bits of `value`, unless it takes too long to find.
pub fn residue(function: &Function, value: Value, bits: u32) -> Option<Residue> {
    let (mask, mut sum, mut work) = ((1u64 << bits) - 1, Residue::default(), vec![(value, 1u64)]);
    for _ in 0..MOST_STEPS {
        let Some((value, factor)) = work.pop() else {
            sum.terms.retain(|&(_, factor)| factor != 0);
            return Some(sum);
        };
        let (inst, factor) = (&function[value], factor & mask);
        match (inst.op, inst.args.get(1).and_then(|&arg| function.as_constant(arg))) {
            _ if factor == 0 => {}
            (Op::Const(constant), _) => sum.constant = sum.constant.wrapping_add(constant.wrapping_mul(factor)) & mask,
            (Op::Binary(Binary::Add), _) => work.extend([(inst.args[0], factor), (inst.args[1], factor)]),
            (Op::Binary(Binary::Or), Some(low @ 1..256)) if is_multiple(function, inst.args[0], low.ilog2() + 1) => {
                work.extend([(inst.args[0], factor), (inst.args[1], factor)])
            }
            (Op::Binary(Binary::Sub), _) => {
                work.extend([(inst.args[0], factor), (inst.args[1], factor.wrapping_neg())])
            }
            (Op::Binary(Binary::Mul), Some(other)) => work.push((inst.args[0], factor.wrapping_mul(other))),
            (Op::Binary(Binary::Shl), Some(places)) => work.push((inst.args[0], factor.unbounded_shl(places as u32))),
            (Op::Unary(Unary::ZeroExtend | Unary::SignExtend | Unary::WidenOffset), _)
                if function[inst.args[0]].ty.bits() >= bits =>
            {
                work.push((inst.args[0], factor))
            }
            _ => match sum.terms.binary_search_by_key(&value, |&(known, _)| known) {
                Ok(index) => sum.terms[index].1 = (sum.terms[index].1 + factor) & mask,
                Err(index) => sum.terms.insert(index, (value, factor)),
            },
        }
    }
    None
}

/// Whether the instruction that made a value shows its lowest `bits` bits to be zero.
fn is_multiple(function: &Function, value: Value, bits: u32) -> bool {
    let inst = &function[value];
    match (inst.op, inst.args.get(1).and_then(|&arg| function.as_constant(arg))) {
        (Op::Binary(Binary::Shl), Some(places)) => places >= bits.into(),
        (Op::Binary(Binary::Mul), Some(factor)) => factor.trailing_zeros() >= bits,
        _ => false,
    }
}
