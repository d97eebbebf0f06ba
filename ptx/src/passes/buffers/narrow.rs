//! Spells an address as a parameter and a 32-bit offset, with a 32-bit copy of the arithmetic that leads to it.

use super::Buffers;
use crate::analysis::{Origin, origins};
use crate::ir::*;
use cranelift_entity::SecondaryMap;

/// So small a constant can be added after the offset has been widened. See [`crate::LARGEST_BUFFER`].
const LONGEST_IMMEDIATE: u64 = 1 << 20;

/// `place` is given the parameter, the offset and an immediate, and gives the first two arguments of the access.
/// Unused copies are for `simplify` to remove.
pub fn use_offsets(
    function: &mut Function,
    cfg: &Cfg,
    buffers: &Buffers,
    place: for<'b> fn(&'b Builder, u32, Val<'b>, u64) -> [Val<'b>; 2],
) {
    let origins = origins(function, cfg);
    let is_copied =
        |function: &Function, value: Value| function[value].ty == Type::B64 && origins[value] != Origin::Other;
    let (mut lows, mut copied) =
        (SecondaryMap::<Value, Option<Value>>::new(), SecondaryMap::<Block, Vec<usize>>::new());
    for &block in &cfg.order {
        for (index, parameter) in function.blocks[block].parameters.clone().into_iter().enumerate() {
            if is_copied(function, parameter) {
                lows[parameter] = Some(function.add_parameter(block, Type::B32));
                copied[block].push(index);
            }
        }
    }
    Builder::edit(function, |b| {
        // What is left of a value without its parameter.
        let low = |lows: &SecondaryMap<Value, Option<Value>>, value: Value| match (lows[value], origins[value]) {
            (Some(low), _) => b.val(low),
            (None, Origin::Parameter(_)) => b.u32(0),
            _ => b.val(value).resize(Type::B32),
        };
        rewrite(b, &cfg.order, |value, inst| {
            if let Some(offset) = buffers[value] {
                let (low, constant) = split_immediate(low(&lows, inst.args[0]));
                let place = place(b, offset, low, constant).map(|part| part.id);
                b.function_mut().values[value].args[..2].copy_from_slice(&place);
            } else if is_copied(&b.function(), value) {
                let arg = |index: usize| low(&lows, inst.args[index]);
                let copy = match inst.op {
                    Op::Binary(Binary::Add) => sum(arg(0), arg(1)),
                    Op::Binary(op @ (Binary::Sub | Binary::And | Binary::Or | Binary::Xor)) => {
                        arg(0).binary(op, arg(1))
                    }
                    Op::Binary(Binary::Mul) => product(arg(0), arg(1)),
                    Op::Binary(Binary::Shl) if let Some(places @ ..32) = b.val(inst.args[1]).as_constant() => {
                        product(arg(0), b.u32(1 << places))
                    }
                    Op::Select => b.val(inst.args[0]).select(arg(1), arg(2)),
                    _ => return None,
                };
                lows[value] = Some(copy.id);
            }
            None
        });
        for &block in &cfg.order {
            let mut terminator = std::mem::take(&mut b.function_mut().blocks[block].terminator);
            b.switch_to(block);
            for edge in terminator.edges_mut() {
                let passed: Values = copied[edge.to].iter().map(|&index| low(&lows, edge.args[index]).id).collect();
                edge.args.extend(passed);
            }
            b.terminate(terminator);
        }
    });
}

fn sum<'b>(x: Val<'b>, y: Val<'b>) -> Val<'b> {
    let [(x, first), (y, second)] = [x, y].map(split_immediate);
    x + y + first.wrapping_add(second)
}

fn product<'b>(x: Val<'b>, y: Val<'b>) -> Val<'b> {
    let (rest, constant) = split_immediate(x);
    y.as_constant().map_or_else(|| x * y, |factor| rest * y + constant.wrapping_mul(factor))
}

/// Constants are kept outermost, because accesses can be merged if their addresses differ only by those.
fn split_immediate(offset: Val) -> (Val, u64) {
    let added = (offset.op() == Op::Binary(Binary::Add)).then(|| offset.arg(1).as_constant()).flatten();
    match added.map(|bits| Type::B32.sign_extend(bits)) {
        Some(constant) if constant.unsigned_abs() < LONGEST_IMMEDIATE => (offset.arg(0), constant as u64),
        _ => (offset, 0),
    }
}
