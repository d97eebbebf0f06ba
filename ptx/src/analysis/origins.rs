//! Which 64-bit values are a kernel parameter plus an offset that was made from narrower numbers.
//!
//! If that parameter turns out to be the start of an allocation, an access through such a value is taken to stay
//! inside it, as C++ demands. An offset that was loaded, or passed, as 64 bits may be the distance to another.

use crate::Argument;
use crate::ir::*;
use cranelift_entity::SecondaryMap;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Origin {
    /// Not reached so far.
    #[default]
    Unknown,
    Offset,
    /// The parameter at this offset, plus an [`Origin::Offset`].
    Parameter(u32),
    Other,
}

use Origin::{Offset, Other, Parameter, Unknown};

impl Origin {
    fn meet(self, other: Self) -> Self {
        match (self, other) {
            (Unknown, origin) | (origin, Unknown) => origin,
            _ if self == other => self,
            _ => Other,
        }
    }
}

pub fn origins(function: &Function, cfg: &Cfg) -> SecondaryMap<Value, Origin> {
    let mut origins = SecondaryMap::with_capacity(function.values.len());
    for (value, inst) in function.values.iter().filter(|(_, inst)| inst.op.is_placeless()) {
        origins[value] = match inst.op {
            Op::Const(bits) if i32::try_from(bits as i64).is_ok() => Offset,
            Op::Input(Input::Argument(Argument::Parameter { offset, size: 8 })) => Parameter(offset),
            Op::Undefined => Unknown,
            _ => Other,
        };
    }
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &cfg.order {
            let data = &function.blocks[block];
            for (index, &parameter) in data.parameters.iter().enumerate() {
                let passed = cfg.incoming(function, block, index).fold(Unknown, |all, (_, arg)| all.meet(origins[arg]));
                let origin = if passed == Unknown { Other } else { passed.meet(origins[parameter]) };
                let before = std::mem::replace(&mut origins[parameter], origin);
                changed |= function[parameter].ty == Type::B64 && before != origin;
            }
            for &value in data.insts.iter().filter(|&&value| function[value].ty == Type::B64) {
                origins[value] = of_inst(function, &function[value], &origins);
            }
        }
    }
    origins
}

fn of_inst(function: &Function, inst: &Inst, origins: &SecondaryMap<Value, Origin>) -> Origin {
    let origin = |index: usize| origins[inst.args[index]];
    match inst.op {
        Op::Unary(Unary::ZeroExtend | Unary::SignExtend) => Offset,
        Op::Select if origin(1) != Unknown => origin(1).meet(origin(2)),
        Op::Binary(op) => match (op, origin(0), origin(1), function.as_constant(inst.args[1])) {
            (_, Offset, Offset, _) | (Binary::And, Offset, _, Some(_)) => Offset,
            (Binary::Add | Binary::Sub, pointer @ Parameter(_), Offset, _)
            | (Binary::Add, Offset, pointer @ Parameter(_), _) => pointer,

            _ => Other,
        },
        _ => Other,
    }
}
