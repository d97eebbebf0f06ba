//! Checks what a back end would answer by ending the process, or by miscompiling:
//!
//! - each value is defined once, and before every use on every path, and no alias is in use;
//! - the types of arguments suit the operation;
//! - edges pass what their blocks take, and none leads to the entry.

use super::*;
use crate::error::{Result, internal};
use cranelift_entity::SecondaryMap;

pub fn verify(function: &Function, cfg: &Cfg) -> Result<()> {
    let (dominators, mut types) = (cfg.dominators(), Vec::new());
    let mut homes = SecondaryMap::<Value, Option<Block>>::with_capacity(function.values.len());
    for &block in &cfg.order {
        let check_use = |homes: &SecondaryMap<Value, Option<Block>>, value: Value| {
            let visible = match homes[value] {
                Some(home) => home == block || dominators.dominates(home, block),
                None => function[value].op.is_placeless(),
            };
            if visible {
                Ok(function[value].ty)
            } else {
                Err(internal!("{value} is used in {block} before it is defined"))
            }
        };
        let data = &function.blocks[block];
        for &value in data.parameters.iter().chain(&data.insts) {
            let inst = &function[value];
            types.clear();
            for &arg in &inst.args {
                types.push(check_use(&homes, arg)?);
            }
            if !is_well_typed(function, inst, &types) {
                return Err(internal!("{value}: {:?} = {} cannot take {types:?}", inst.ty, inst.op));
            }
            if homes[value].replace(block).is_some() {
                return Err(internal!("{value} is defined twice"));
            }
        }
        if let Some(condition) = data.terminator.condition()
            && check_use(&homes, condition)? != Type::Bool
        {
            return Err(internal!("{block} branches on a number"));
        }
        for edge in data.terminator.edges() {
            let parameters = &function.blocks[edge.to].parameters;
            let mut fits = edge.to != Function::ENTRY && parameters.len() == edge.args.len();
            for (&parameter, &arg) in parameters.iter().zip(&edge.args) {
                fits &= check_use(&homes, arg)? == function[parameter].ty;
            }
            if !fits {
                return Err(internal!("the edge from {block} does not suit {}", edge.to));
            }
        }
    }
    Ok(())
}

fn is_well_typed(function: &Function, inst: &Inst, args: &[Type]) -> bool {
    use Type::{B16, B32, B64, Bool, Void};
    let ty = inst.ty;
    let is_place = |address: Type, offset: Type| address == offset && address >= B32;
    match (inst.op, args) {
        (Op::Parameter, []) => ty != Void,
        (Op::Alias, _) => true,
        (Op::Get(var), []) => ty == function.vars[var],
        (Op::Set(var), &[value]) => value == function.vars[var],
        (Op::Binary(op), &[a, b]) => {
            a == ty && b == ty && (ty > Bool || matches!(op, Binary::And | Binary::Or | Binary::Xor))
        }
        (Op::Compare(_), &[a, b]) => a == b && a > Bool && ty == Bool,
        (Op::Select, &[Bool, a, b]) => a == ty && b == ty,
        (Op::Unary(Unary::ZeroExtend | Unary::SignExtend | Unary::WidenOffset), &[a]) => Bool < a && a < ty,
        (Op::Unary(Unary::Truncate), &[a]) => Bool < ty && ty < a,
        (Op::Unary(_), &[a]) => a == ty && ty >= B16,
        (Op::Float(_), [_, ..]) => ty >= B16 && args.iter().all(|&arg| arg == ty),
        (Op::FloatCompare(_), &[a, b]) => a == b && a >= B16 && ty == Bool,
        (Op::Convert(conversion, _), &[a]) => {
            a >= B16 && (ty >= B16 || matches!(conversion, Conversion::FloatToInteger { .. }))
        }
        (Op::Window(_), [B32]) => ty == B64,
        (Op::Load(_), &[address, offset]) => is_place(address, offset) && ty > Bool,
        (Op::Extract(index), &[a]) => {
            a == ty && matches!(function[function.resolve(inst.args[0])].op, Op::Load(access) if index < access.count)
        }
        (Op::Store(access), [address, offset, values @ ..]) => {
            is_place(*address, *offset)
                && values.len() == access.count.into()
                && values.iter().all(|&v| v == values[0] && v > Bool)
        }
        (Op::Atomic(_), [address, offset, operands @ ..]) => {
            is_place(*address, *offset)
                && operands.iter().all(|&operand| operand >= B32 && (operand == ty || ty == Void))
        }
        (Op::Fence(_) | Op::GroupBarrier | Op::SharedBarrier, []) | (Op::Warp(Warp::Sync), [B32]) => ty == Void,
        (Op::GroupAny, [Bool]) => ty == Bool,
        (Op::Clock, []) => ty == B64,
        (Op::Warp(Warp::Shuffle), [B32, B32, B32]) | (Op::Warp(Warp::Ballot), [B32, Bool]) => ty == B32,
        (Op::Warp(Warp::Reduce(_)), [B32, B32]) | (Op::ActiveLanes, []) | (Op::GroupSum, [B32]) => ty == B32,
        (Op::Barrier(_), [B32, B32, Bool]) => true,
        (Op::Escaped | Op::Row(Row::Any | Row::Lane(_) | Row::Join | Row::Permute(_) | Row::Pick), _) => {
            args.iter().all(|&arg| arg == ty)
        }
        (Op::Row(_), &[address, offset, moved, Bool]) => is_place(address, offset) && (ty == moved || ty == Void),
        _ => false,
    }
}
