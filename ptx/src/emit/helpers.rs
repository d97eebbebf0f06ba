//! The functions that a vectorised kernel calls.

use super::Emitter;
use super::writer::{Kind, Writer};
use crate::error::Result;
use crate::ir::*;
use rspirv::spirv::{FunctionControl, Op as Spirv, Word};

pub struct Written {
    id: Word,
    result: Word,
    /// Which of a call's arguments it takes.
    operands: Vec<u8>,
}

pub fn write(helper: &Function, w: &mut Writer) -> Result<Written> {
    let (mut emitter, cfg) = Emitter::new(helper, w, Vec::new())?;
    let (inputs, mut operands, mut parameters) = (helper.used_inputs(&cfg), Vec::new(), Vec::new());
    for &(value, input) in &inputs {
        if let Input::Operand(position) = input {
            operands.push(position);
            emitter.ids[value][0] = emitter.w.module.id();
            emitter.each_part(value, |this, _| parameters.push((this.type_of(value), this.ids[value][0])));
        }
    }
    parameters.extend(
        helper.insts(&cfg.order).find_map(|(.., inst)| inst.op.space()).and_then(|space| emitter.receive_area(space)),
    );
    let result = match helper.insts(&cfg.order).find(|(.., inst)| inst.op == Op::Row(Row::Give)) {
        Some((.., inst)) => emitter.in_part(Some(0), |this| this.type_of(inst.args[0])),
        None => emitter.w.ty(Kind::Void),
    };
    let id = emitter.begin_function(result, FunctionControl::DONT_INLINE, &parameters);
    emitter.read_built_ins(&inputs)?;
    emitter.blocks(&cfg)?;
    Ok(Written { id, result, operands })
}

impl Emitter<'_> {
    pub(super) fn call(&mut self, helper: usize, space: Space, inst: &Inst) -> Word {
        let mut ids = vec![self.helpers[helper].id];
        for position in self.helpers[helper].operands.clone() {
            ids.push(
                self.in_part(self.part.filter(|_| position > 0), |this| this.integer(inst.args[usize::from(position)])),
            );
        }
        ids.extend(self.in_part(None, |this| this.area(space)).map(|(_, id)| id));
        self.w.of_ids(Spirv::FunctionCall, self.helpers[helper].result, &ids)
    }
}
