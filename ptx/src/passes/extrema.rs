//! Spells out [`Float::Minimum`] and [`Float::Maximum`]. In a reduction that starts from a constant, one operand is
//! never NaN, and a plain comparison will do.

use crate::ir::*;
use crate::{Target, WorkItems};
use cranelift_entity::SecondaryMap;

pub fn expand(function: &mut Function, target: &Target) {
    if !function.mentions(|inst| matches!(inst.op, Op::Float(Float::Minimum | Float::Maximum))) {
        return;
    }
    let cfg = Cfg::new(function);
    let may_be_nan = find_nans(function, &cfg);
    Builder::edit(function, |b| {
        rewrite(b, &cfg.order, |_, inst| {
            let Op::Float(op @ (Float::Minimum | Float::Maximum)) = inst.op else { return None };
            let number = inst.args.iter().position(|&arg| !may_be_nan[arg]);
            let [x, y] = [number.unwrap_or(0), 1 - number.unwrap_or(0)].map(|side| b.val(inst.args[side]));
            let either = match (op, number.is_some() && target.work_items == WorkItems::Looped) {
                (Float::Minimum, true) => y.flt(x).select(y, x),
                (Float::Minimum, false) => x.fmin(y),
                (_, true) => y.fgt(x).select(y, x),
                (_, false) => x.fmax(y),
            };
            // -0 is less than +0.
            Some(either.unless(x.feq(y), if op == Float::Minimum { x | y } else { x & y }))
        });
    });
}

fn find_nans(function: &Function, cfg: &Cfg) -> SecondaryMap<Value, bool> {
    let initially = |inst: &Inst| match inst.op {
        Op::Const(bits) => inst.ty >= Type::B16 && bits & !inst.ty.sign_bit() > inst.ty.infinity(),
        op => !matches!(op, Op::Parameter | Op::Undefined),
    };
    super::floats::propagate(function, cfg, initially, |inst, found| match inst.op {
        Op::Float(Float::Min | Float::Max | Float::Minimum | Float::Maximum) => {
            Some(inst.args.iter().all(|&arg| found[arg]))
        }
        Op::Unary(Unary::Flush) => Some(found[inst.args[0]]),
        _ => None,
    })
}
