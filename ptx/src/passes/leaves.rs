//! Spells out the operations that only vectors of 16 lanes have an instruction or three for.

use crate::Target;
use crate::analysis::Vectors;
use crate::ir::*;
use crate::lower::{fma_down, normal_exp2};

pub fn expand(function: &mut Function, target: &Target) {
    let cfg = Cfg::new(function);
    if !function.insts(&cfg.order).any(|(.., inst)| matches!(inst.op, Op::Float(Float::NormalExp2 | Float::FmaDown))) {
        return;
    }
    let has_instructions = function.width >= 16 && target.register_lanes == 16;
    let is_vector = Vectors::new(function, &cfg).values;
    Builder::edit(function, |b| {
        rewrite(b, &cfg.order, |value, inst| {
            let (arg, stays) = (|index: usize| b.val(inst.args[index]), has_instructions && is_vector[value]);
            match inst.op {
                Op::Float(Float::NormalExp2) => Some(normal_exp2(arg(0), stays)),
                Op::Float(Float::FmaDown) if !stays => Some(fma_down(arg(0), arg(1), arg(2))),
                _ => None,
            }
        });
    });
}
