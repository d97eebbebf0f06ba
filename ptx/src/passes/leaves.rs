//! Spells out the float operations that the target has no good instruction for.

use crate::analysis::Vectors;
use crate::ir::*;
use crate::lower::{division, fma_down, normal_exp2};
use crate::{Target, WorkItems};

pub fn expand(function: &mut Function, target: &Target) {
    let is_leaf = |inst: &Inst| match inst.op {
        Op::Float(Float::NormalExp2 | Float::FmaDown) => true,
        Op::Float(Float::Div | Float::Sqrt) => inst.ty == Type::B32 && target.work_items == WorkItems::Lanes,
        _ => false,
    };
    if !function.mentions(is_leaf) {
        return;
    }
    let cfg = Cfg::new(function);
    let has_instructions = function.width >= 16 && target.register_lanes == 16;
    let is_vector = Vectors::new(function, &cfg).values;
    Builder::edit(function, |b| {
        rewrite(b, &cfg.order, |value, inst| {
            let (arg, stays) = (|index: usize| b.val(inst.args[index]), has_instructions && is_vector[value]);
            match inst.op {
                _ if !is_leaf(inst) => None,
                Op::Float(Float::NormalExp2) => Some(normal_exp2(arg(0), stays)),
                Op::Float(Float::FmaDown) if !stays => Some(fma_down(arg(0), arg(1), arg(2))),
                Op::Float(Float::Div) => Some(division::quotient(target, arg(0), arg(1))),
                Op::Float(Float::Sqrt) => Some(division::root(target, arg(0))),
                _ => None,
            }
        });
    });
}
