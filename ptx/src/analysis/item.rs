//! What a value is in one work-item, where it depends on nothing but that item's place.

use crate::ir::*;

const DEPTH: u32 = 8;

/// `place` holds the item's lane and, if that is known, its row.
pub fn value_in_item(function: &Function, value: Value, place: &[u64]) -> Option<u64> {
    within(function, value, place, DEPTH)
}

fn within(function: &Function, value: Value, place: &[u64], depth: u32) -> Option<u64> {
    let inst = &function[function.resolve(value)];
    let arg = |index: usize| within(function, inst.args[index], place, depth.checked_sub(1)?);
    let operand_type = || function[inst.args[0]].ty;
    let bits = match inst.op {
        Op::Const(bits) => bits,
        Op::Input(Input::LocalId(axis)) => *place.get(usize::from(axis))?,
        Op::Binary(op) => evaluate(op, inst.ty, arg(0)?, arg(1)?),
        Op::Compare(op) => holds(op, operand_type(), arg(0)?, arg(1)?).into(),
        Op::Select => arg(if arg(0)? != 0 { 1 } else { 2 })?,
        Op::Unary(Unary::ZeroExtend | Unary::Truncate) => arg(0)?,
        Op::Unary(Unary::SignExtend) => operand_type().sign_extend(arg(0)?) as u64,
        _ => return None,
    };
    Some(bits & inst.ty.mask())
}
