//! Hides from Intel's CPU runtime what it would get wrong.

use crate::Argument;
use crate::analysis::Vectors;
use crate::ir::*;

/// The runtime reorders a sum of scalar floats that a loop builds up, and leaves one of fused products alone.
pub fn hide_sums(function: &mut Function) {
    use Float::{Add, LooseAdd, LooseSub, Sub};
    let is_sum = |inst: &Inst| matches!(inst.op, Op::Float(Add | LooseAdd | Sub | LooseSub));
    if !function.mentions(is_sum) {
        return;
    }
    let cfg = Cfg::new(function);
    let is_vector = Vectors::new(function, &cfg).values;
    Builder::edit(function, |b| {
        rewrite(b, &cfg.order, |value, inst| {
            (is_sum(inst) && !is_vector[value]).then(|| match inst.op {
                _ if inst.ty == Type::B16 => b.copy(inst, inst.op).hidden(),
                op => {
                    let sign = if matches!(op, Op::Float(Add | LooseAdd)) { 1.0 } else { -1.0 };
                    b.val(inst.args[1]).fma(b.float(inst.ty, sign).hidden(), b.val(inst.args[0]))
                }
            })
        });
    });
}

/// The runtime's vectoriser gets the stride of a truncated 64-bit sum wrong.
pub fn hide_truncations(function: &mut Function) {
    let cfg = Cfg::new(function);
    Builder::edit(function, |b| {
        rewrite(b, &cfg.order, |_, inst| {
            let wide = b.val(*inst.args.first().filter(|_| inst.op == Op::Unary(Unary::Truncate))?);
            let is_sum = matches!(
                wide.op(),
                Op::Parameter | Op::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl | Binary::Or)
            );
            (wide.ty == Type::B64 && is_sum).then(|| wide.hidden().resize(inst.ty))
        });
    });
}

/// The runtime can see through [`Val::hidden`] far enough to thread jumps into a loop, and then gives the kernel no warps.
pub fn hide_selectors(function: &mut Function) {
    let zero = Input::Argument(Argument::Zero);
    let Some(&(zero, _)) = function.inputs().iter().find(|known| known.1 == zero) else { return };
    let (cfg, mut cell) = (Cfg::new(function), None);
    Builder::edit(function, |b| {
        rewrite(b, &cfg.order, |_, inst| {
            (inst.op == Op::Binary(Binary::Xor) && inst.args[1] == zero).then(|| {
                let cell = *cell.get_or_insert_with(|| b.function_mut().add_local_word());
                b.store_vector(Access::VOLATILE_LOCAL, b.u32(cell), &[b.val(inst.args[0])]);
                b.load_vector(Access::VOLATILE_LOCAL, Type::B32, b.u32(cell))[0]
            })
        });
    });
}

/// The runtime takes the result of a float negation to be the same in all work-items, and keeps one copy of it across
/// a barrier. So it must see none, nor a constant from which its optimiser would make one.
pub fn hide_negations(function: &mut Function) {
    let waits = |op| matches!(op, Op::GroupBarrier | Op::SharedBarrier | Op::GroupSum | Op::GroupAny | Op::Warp(_));
    if !function.mentions(|inst| waits(inst.op)) {
        return;
    }
    let cfg = Cfg::new(function);
    // Unrolling, for one, may make a constant of these.
    let is_constant = |inst: &Inst| matches!(inst.op, Op::Const(_)) || inst.op.space() == Some(Space::Local);
    let may_be_known = super::floats::propagate(function, &cfg, is_constant, |inst, found| {
        matches!(inst.op, Op::Binary(_) | Op::Unary(_) | Op::Float(_) | Op::Convert(..) | Op::Extract(_))
            .then(|| inst.args.iter().all(|&arg| found[arg]))
    });
    Builder::edit(function, |b| {
        rewrite(b, &cfg.order, |value, inst| {
            if inst.op == Op::Float(Float::Neg) {
                return Some(b.val(inst.args[0]) ^ b.constant(inst.ty, inst.ty.sign_bit()).hidden());
            }
            for (index, arg) in b.vals(&inst.args).into_iter().enumerate().filter(|(_, arg)| arg.ty >= Type::B16) {
                let may_negate = match (inst.op, arg.as_constant()) {
                    (Op::Float(_) | Op::Select, Some(bits)) => bits >= arg.ty.sign_bit(),
                    (Op::Binary(_), Some(bits)) => bits == arg.ty.sign_bit(),
                    (Op::Float(Float::Mul | Float::LooseMul | Float::Div | Float::Fma), None) => {
                        may_be_known[inst.args[index]]
                    }
                    _ => false,
                };
                if may_negate {
                    let replacement = arg.hidden().id;
                    b.function_mut().values[value].args[index] = replacement;
                }
            }
            None
        });
    });
}
