//! Calls. The callee is lowered in place, unless that would never end or would grow the kernel too much; then it
//! becomes a [subroutine](super::subroutine).

use super::frame::{Frame, Place};
use super::operands::Vals;
use super::prelude::*;
use super::services;
use crate::abi::services::Fault;
use crate::program::SymbolId;
use crate::syntax::{Bracket, Function, Name, Operand};
use rustc_hash::FxHashSet;

const DEEPEST_INLINING: usize = 48;
/// PTX instructions in second and later copies of functions.
const MOST_REPEATED_INSTRUCTIONS: usize = 60_000;

#[derive(Default)]
pub struct History {
    /// The calls being inlined, and whether each was indirect.
    active: Vec<(SymbolId, bool)>,
    seen: FxHashSet<SymbolId>,
    repeated_instructions: usize,
}

impl History {
    fn note_copy(&mut self, callee: SymbolId, function: &Function) {
        if !self.seen.insert(callee) {
            self.repeated_instructions += function.instructions.len() + 1;
        }
    }

    fn allows_inlining(&self, callee: SymbolId, indirect: bool) -> bool {
        // Indirect calls within indirect calls would multiply their lists of targets.
        let repeats = self.active.iter().any(|&(caller, was_indirect)| caller == callee || (indirect && was_indirect));
        !repeats
            && self.active.len() < DEEPEST_INLINING
            && !(self.repeated_instructions > MOST_REPEATED_INSTRUCTIONS && self.seen.contains(&callee))
    }
}

/// The operands of a call.
pub struct Call<'b> {
    pub i: &'b Ins<'b>,
    pub results: &'b [Operand],
    pub arguments: &'b [Operand],
}

/// The pieces in which a parameter or result is passed.
pub fn shape(function: &Function, formal: Name) -> (Type, u64) {
    match formal {
        Name::Variable(index) => {
            let variable = &function.variables[index as usize];
            let piece = 1 << (variable.size | variable.alignment | 8).trailing_zeros();
            (Type::holding(8 * piece as u32), variable.size.min(crate::limits::PARAMETER_BYTES) / piece)
        }
        Name::Register(ty, _) => (ty.ir(), 1),
        _ => (B32, 0),
    }
}

pub fn read_pieces<'b>(frame: &Frame<'b>, name: Name, (ty, count): (Type, u64)) -> Result<Vals<'b>> {
    let b = frame.lowering.b;
    match name {
        Name::Register(declared, number) if count == 1 => {
            Ok([b.get(frame.register(declared, number)).resize(ty)][..].into())
        }
        Name::Variable(index) if ty != Type::Bool => {
            let (space, address) = frame.variable_address(index)?;
            Ok((0..count).map(|piece| b.load(space, ty, address + piece * u64::from(ty.bytes()))).collect())
        }
        _ => Err(invalid!("an argument does not suit the function's parameter")),
    }
}

pub fn write_pieces<'b>(frame: &Frame<'b>, name: Name, values: &[Val<'b>]) -> Result<()> {
    let b = frame.lowering.b;
    match (name, values) {
        (Name::Sink, _) => {}
        (Name::Register(declared, number), [value]) => {
            b.set(frame.register(declared, number), value.resize(declared.ir()))
        }
        (Name::Variable(index), _) if values.iter().all(|value| value.ty != Type::Bool) => {
            let (_, address) = frame.variable_address(index)?;
            values.iter().zip(0..).for_each(|(&value, piece)| {
                b.store(Space::Local, address + piece * u64::from(value.ty.bytes()), value)
            });
        }
        _ => return Err(invalid!("a destination does not suit the function's result")),
    }
    Ok(())
}

impl<'b> Call<'b> {
    pub fn read(&self, argument: Operand, shape: (Type, u64)) -> Result<Vals<'b>> {
        match argument {
            Operand::Name(name @ (Name::Register(..) | Name::Variable(_)), 0) => read_pieces(self.i.frame, name, shape),
            _ if shape.1 == 1 => self.i.read_all(&[argument], Scalar::new(Class::Bits, shape.0.bits() as u8)),
            _ => Err(invalid!("an argument does not suit the function's parameter")),
        }
    }

    pub fn write(&self, result: Operand, values: &[Val<'b>]) -> Result<()> {
        match result {
            Operand::Name(name, 0) => write_pieces(self.i.frame, name, values),
            _ => Err(invalid!("a call's result needs a register or a `.param` variable")),
        }
    }

    /// The call's operands beside the function's formals: the arguments, then the results.
    fn pairs(&self, function: &'b Function) -> impl Iterator<Item = (Operand, Name)> + '_ {
        self.arguments
            .iter()
            .zip(&function.parameters)
            .chain(self.results.iter().zip(&function.results))
            .map(|(&a, &f)| (a, f))
    }

    fn suits(&self, function: &'b Function) -> bool {
        let size_agrees = |(actual, formal)| match (actual, formal) {
            (Operand::Name(Name::Variable(actual), _), Name::Variable(formal)) => {
                self.i.frame.function.variables[actual as usize].size == function.variables[formal as usize].size
                    || function.variables[formal as usize].size == 0
            }
            _ => true,
        };
        self.arguments.len() == function.parameters.len()
            && self.results.len() == function.results.len()
            && self.pairs(function).all(size_agrees)
    }

    fn to(&self, callee: SymbolId, indirect: bool) -> Result<()> {
        let lowering = self.i.frame.lowering;
        let name = &lowering.request.program.symbol(callee).name;
        match lowering.request.program.function(callee).filter(|function| !function.is_kernel) {
            None => Err(invalid!("`{name}` is not a device function")),
            Some(function) if !self.suits(function) => {
                Err(invalid!("this call does not match the declaration of `{name}`"))
            }
            Some(function) if !function.is_defined => services::call_builtin(self, name),
            Some(_) if self.i.frame.linkage.is_none() && lowering.calls.borrow().allows_inlining(callee, indirect) => {
                lowering.calls.borrow_mut().active.push((callee, indirect));
                self.inline(callee)?;
                lowering.calls.borrow_mut().active.pop();
                Ok(())
            }
            Some(function) => self.subroutine(callee, function),
        }
    }

    fn inline(&self, callee: SymbolId) -> Result<()> {
        let (b, lowering) = (self.i.b, self.i.frame.lowering);
        let mut frame = Frame::new(lowering, callee)?;
        let (function, exit) = (frame.function, b.add_block());
        lowering.calls.borrow_mut().note_copy(callee, function);
        frame.exit = Some(exit);
        // Where both sides use a `.param` variable, they share it.
        let shared_place = |pair| match pair {
            (Operand::Name(Name::Variable(actual), 0), Name::Variable(formal)) => self.i.frame.places[actual as usize]
                .filter(|place| matches!(place, Place::Slot(_)))
                .map(|place| (formal, place)),
            _ => None,
        };
        self.pairs(function)
            .filter_map(shared_place)
            .for_each(|(formal, place)| frame.places[formal as usize] = Some(place));
        frame.place_variables(|layout| Place::Slot(b.function_mut().slots.push(layout)));

        let copied = |pair: &(Operand, Name)| shared_place(*pair).is_none();
        for (argument, formal) in self.pairs(function).take(self.arguments.len()).filter(copied) {
            write_pieces(&frame, formal, &self.read(argument, shape(function, formal))?)?;
        }
        let stack_before = b.var(b.get(lowering.stack_pointer));
        frame.lower_body()?;
        b.switch_to(exit);
        b.set(lowering.stack_pointer, b.get(stack_before));
        for (result, formal) in self.pairs(function).skip(self.arguments.len()).filter(copied) {
            self.write(result, &read_pieces(&frame, formal, shape(function, formal))?)?;
        }
        Ok(())
    }

    /// Compares the pointer with each function that it could be.
    fn through(&self, pointer: Val<'b>) -> Result<()> {
        let (b, program) = (self.i.b, self.i.frame.lowering.request.program);
        let listed = self.i.operands.last().and_then(|&last| match last {
            Operand::Name(Name::Label(reference), 0)
                if let (_, crate::syntax::Label::Targets(span)) = self.i.frame.function.label(reference) =>
            {
                Some(self.i.frame.function.list(span))
            }
            _ => None,
        });
        let is_listed = |id| {
            let names_it = |operand: &Operand| matches!(*operand, Operand::Name(Name::Symbol(index), _) if program.resolve(self.i.frame.id.unit, index) == id);
            listed.is_none_or(|list| list.iter().any(names_it))
        };
        let suitable =
            |&&id: &&SymbolId| is_listed(id) && program.function(id).is_some_and(|function| self.suits(function));
        let (pointer, done) = (b.var(pointer), b.add_block());
        for &callee in program.address_taken.iter().filter(suitable) {
            let next = b.add_block();
            b.jump_if(b.get(pointer).ne(callee.function_address()), next);
            self.to(callee, true)?;
            b.jump(done);
            b.switch_to(next);
        }
        services::fail(b, Fault::BadTarget);
        b.switch_to(done);
        Ok(())
    }
}

pub fn call(i: &Ins) -> Result<()> {
    let (results, rest) = match i.inside(i.operands[0], Bracket::Round) {
        Some(results) => (results, &i.operands[1..]),
        None => (&[][..], i.operands),
    };
    let arguments = match rest.get(1) {
        Some(&list @ Operand::List(..)) => {
            i.inside(list, Bracket::Round).ok_or_else(|| invalid!("expected arguments in brackets"))?
        }
        Some(Operand::Name(..)) | None => &[],
        // The brackets around one constant were read as part of it.
        Some(_) => &rest[1..2],
    };
    let call = Call { i, results, arguments };
    match rest.first() {
        Some(&Operand::Name(Name::Symbol(index), 0)) => {
            call.to(i.frame.lowering.request.program.resolve(i.frame.id.unit, index), false)
        }
        Some(&pointer @ Operand::Name(Name::Register(..), 0)) => call.through(i.read(pointer, Scalar::B64)?),
        _ => Err(invalid!("expected a function or a register to call")),
    }
}
