//! Which values and variables of a vectorised function are vectors.

use crate::ir::*;
use cranelift_entity::SecondaryMap;

#[derive(Default)]
pub struct Vectors {
    pub values: SecondaryMap<Value, bool>,
    pub vars: SecondaryMap<Var, bool>,
}

impl Vectors {
    pub fn new(function: &Function, cfg: &Cfg) -> Self {
        let Self { mut values, mut vars } = Self::default();
        let raise = |flag: &mut bool, is_vector: bool| is_vector && !std::mem::replace(flag, true);
        let mut changed = function.width > 0;
        function.inputs().into_iter().for_each(|(value, input)| values[value] = changed && input == Input::LocalId(0));
        while std::mem::take(&mut changed) {
            for &block in &cfg.order {
                for &value in &function.blocks[block].insts {
                    let inst = &function[value];
                    values[value] = match inst.op {
                        Op::Row(op) => !matches!(op, Row::Any | Row::Lane(_)),
                        Op::Get(var) => vars[var],
                        _ => inst.args.iter().any(|&arg| values[arg]),
                    };
                    if let Op::Set(var) = inst.op {
                        changed |= raise(&mut vars[var], values[value]);
                    }
                }
                for edge in function.blocks[block].terminator.edges() {
                    for (&parameter, &arg) in function.blocks[edge.to].parameters.iter().zip(&edge.args) {
                        let is_vector = values[arg];
                        changed |= raise(&mut values[parameter], is_vector) && cfg.leads_back(block, edge.to);
                    }
                }
            }
        }
        Self { values, vars }
    }
}
