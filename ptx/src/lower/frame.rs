//! One lowered copy of a function: where its registers, variables and labels are.

use super::Lowering;
use super::operands::Ins;
use crate::Parameter;
use crate::error::{Result, invalid};
use crate::ir::{Block, Input, Layout, Slot, Space, Terminator, Type, Val, Var};
use crate::program::SymbolId;
use crate::syntax::{self, Instruction, Label, Name, Scalar};
use rustc_hash::FxHashMap;
use std::cell::RefCell;

#[derive(Clone, Copy)]
pub enum Place {
    Slot(Slot),
    /// At an offset from the stack frame that a variable points to.
    Stack(Var, u64),
    KernelParameter(u32),
}

pub struct Frame<'b> {
    pub lowering: &'b Lowering<'b>,
    pub id: SymbolId,
    pub function: &'b syntax::Function,
    pub places: Vec<Option<Place>>,
    /// Where `ret` goes. In a kernel it ends the thread.
    pub exit: Option<Block>,
    /// In a subroutine, what a call that may come back here must preserve beside the registers.
    pub linkage: Option<[Var; 3]>,
    registers: RefCell<FxHashMap<u32, Var>>,
    labels: Vec<Block>,
}

impl<'b> Frame<'b> {
    pub fn new(lowering: &'b Lowering<'b>, id: SymbolId) -> Result<Self> {
        let program = lowering.request.program;
        let function = program.function(id).filter(|function| function.is_defined);
        let function = function.ok_or_else(|| super::undefined(&program.symbol(id).name))?;
        let expected = function.instructions.len().min(function.register_count as usize);
        Ok(Self {
            lowering,
            id,
            function,
            places: vec![None; function.variables.len()],
            exit: None,
            linkage: None,
            registers: RefCell::new(FxHashMap::with_capacity_and_hasher(expected, Default::default())),
            labels: function.labels.iter().map(|_| lowering.b.add_block()).collect(),
        })
    }

    pub fn bind_kernel_parameters(&mut self, parameters: &[Parameter]) {
        for (name, parameter) in self.function.parameters.iter().zip(parameters) {
            if let Name::Variable(index) = *name {
                self.places[index as usize] = Some(Place::KernelParameter(parameter.offset));
            }
        }
    }

    /// Gives a place to each variable that has none.
    pub fn place_variables(&mut self, mut allocate: impl FnMut(Layout) -> Place) {
        for (place, variable) in self.places.iter_mut().zip(&self.function.variables) {
            place.get_or_insert_with(|| allocate(Layout { size: variable.size, alignment: variable.alignment }));
        }
    }

    pub fn register(&self, ty: Scalar, number: u32) -> Var {
        *self.registers.borrow_mut().entry(number).or_insert_with(|| self.lowering.b.declare(Type::holding(ty.bits())))
    }

    pub fn variable_address(&self, index: u32) -> Result<(Space, Val<'b>)> {
        let b = self.lowering.b;
        match self.places[index as usize].ok_or_else(|| crate::error::internal!("a variable has no place"))? {
            Place::Slot(slot) => Ok((Space::Local, b.input(Input::Slot(slot)))),
            Place::Stack(frame, offset) => Ok((Space::Local, b.get(frame) + offset)),
            Place::KernelParameter(offset) => Ok((Space::Parameter, b.u32(offset))),
        }
    }

    pub fn block(&self, operand: syntax::Operand) -> Result<Block> {
        if let syntax::Operand::Name(Name::Label(reference), 0) = operand
            && let (index, Label::Code(_)) = self.function.label(reference)
        {
            return Ok(self.labels[index]);
        }
        Err(invalid!("expected a label"))
    }

    pub fn return_terminator(&self) -> Terminator {
        self.exit.map_or(Terminator::Return, |exit| Terminator::Jump(exit.into()))
    }

    pub fn lower_body(&self) -> Result<()> {
        let b = self.lowering.b;
        let mut labels = self
            .function
            .labels
            .iter()
            .zip(&self.labels)
            .filter_map(|(label, &block)| match *label {
                Label::Code(position) => Some((position as usize, block)),
                _ => None,
            })
            .peekable();
        for position in 0..=self.function.instructions.len() {
            while let Some((_, block)) = labels.next_if(|&(place, _)| place == position) {
                b.enter(block);
            }
            if let Some(instruction) = self.function.instructions.get(position) {
                let text = &self.lowering.request.program.units[self.id.unit as usize].text;
                self.lower_instruction(position, instruction).map_err(|error| error.at(text, instruction.at))?;
            }
        }
        b.terminate(self.return_terminator());
        Ok(())
    }

    fn lower_instruction(&self, position: usize, instruction: &Instruction) -> Result<()> {
        let b = self.lowering.b;
        let mnemonic = &self.lowering.request.program.mnemonics[self.id.unit as usize][instruction.mnemonic as usize];
        let ins = Ins { b, frame: self, mnemonic, position, operands: self.function.list(instruction.operands) };
        if mnemonic.needs_subnormals {
            b.function_mut().flushes_subnormals = false;
        }
        let Some((register, negated)) = instruction.guard else { return mnemonic.lower(&ins) };
        let predicate = b.get(self.register(Scalar::PRED, register));
        let skipped = b.add_block();
        let is_branch = mnemonic.name() == "bra";
        let taken = if is_branch { self.block(ins.operands[0])? } else { b.add_block() };
        if negated {
            b.branch(predicate, skipped, taken)
        } else {
            b.branch(predicate, taken, skipped)
        }
        if !is_branch {
            b.switch_to(taken);
            mnemonic.lower(&ins)?;
            b.jump(skipped);
        }
        b.switch_to(skipped);
        Ok(())
    }
}
