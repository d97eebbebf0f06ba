//! Functions that are lowered once and jumped to, with their frames on a stack in local memory. Neither back end
//! runs recursion on whole warps, so the kernel stays one function and a return is a branch over the call sites.

use super::Lowering;
use super::calls::{Call, read_pieces, shape, write_pieces};
use super::frame::{Frame, Place};
use super::prelude::*;
use super::services;
use crate::abi::services::Fault;
use crate::ir::{Block, Var};
use crate::program::SymbolId;
use crate::syntax::{Function, Label, Name, Operand};
use std::collections::BTreeMap;

struct Subroutine {
    entry: Block,
    exit: Block,
    /// The index in `returns` that a caller wants to come back to.
    caller: Var,
    returns: Vec<Block>,
    /// The pieces of each parameter, then of each result.
    transfer: Vec<Vec<Var>>,
}

/// Subroutines that call each other. Each call from outside gets a region of its own while the budget lasts, so
/// that the threads of a warp meet again right after it.
#[derive(Default)]
pub struct Region {
    subroutines: BTreeMap<SymbolId, Subroutine>,
    unlowered: Vec<SymbolId>,
}

/// In regions for single calls. Back ends take far longer over a region than over other code of its size.
const MOST_REGION_VALUES: usize = 6000;
const STACK_ALIGNMENT: u64 = 8;

impl<'b> Lowering<'b> {
    /// Takes `size` bytes of stack, and gives their address.
    pub(super) fn push(&self, size: Val<'b>, alignment: u64) -> Val<'b> {
        let (b, slack) = (self.b, alignment.clamp(1, crate::limits::ALIGNMENT).next_power_of_two() - 1);
        b.function_mut().has_stack = true;
        let start = (b.get(self.stack_pointer) + slack) & !slack;
        b.when((start + size).gt_u(b.get(self.stack_end)), || services::fail(b, Fault::StackOverflow));
        b.set(self.stack_pointer, start + size);
        start
    }

    /// Stack that is needed even without recursion, and so does not count against the limit.
    fn push_fixed(&self, size: u64, alignment: u64) -> Val<'b> {
        self.frame_bytes.set(self.frame_bytes.get().saturating_add(size + alignment));
        self.push(self.b.u32(size.min(1 << 30) as u32), alignment)
    }

    pub(super) fn close_region(&self) -> Result<()> {
        let (b, resume) = (self.b, self.b.current());
        while let Some(callee) = { self.region.borrow_mut().unlowered.pop() } {
            self.lower_subroutine(callee)?;
        }
        for subroutine in self.region.take().subroutines.into_values() {
            b.switch_to(subroutine.exit);
            b.dispatch(b.get(subroutine.caller), &subroutine.returns);
        }
        b.switch_to(resume);
        Ok(())
    }

    fn lower_subroutine(&self, callee: SymbolId) -> Result<()> {
        let b = self.b;
        let (entry, exit, caller, transfer) = {
            let subroutine = &self.region.borrow().subroutines[&callee];
            (subroutine.entry, subroutine.exit, subroutine.caller, subroutine.transfer.clone())
        };
        let mut frame = Frame::new(self, callee)?;
        let (function, epilogue) = (frame.function, b.add_block());

        b.switch_to(entry);
        let (base, own_caller, stack_before) = (b.declare(B32), b.var(b.get(caller)), b.var(b.get(self.stack_pointer)));
        let (mut size, mut alignment) = (0u64, 4);
        frame.place_variables(|layout| {
            let offset = size.next_multiple_of(layout.alignment);
            (size, alignment) = (offset + layout.size, alignment.max(layout.alignment));
            Place::Stack(base, offset)
        });
        b.set(base, self.push_fixed(size, alignment));
        (frame.exit, frame.linkage) = (Some(epilogue), Some([base, own_caller, stack_before]));
        let (parameters, results) = transfer.split_at(function.parameters.len());
        for (&formal, vars) in function.parameters.iter().zip(parameters) {
            write_pieces(&frame, formal, &vars.iter().map(|&var| b.get(var)).collect::<Vec<_>>())?;
        }
        frame.lower_body()?;

        b.switch_to(epilogue);
        for (&formal, vars) in function.results.iter().zip(results) {
            read_pieces(&frame, formal, shape(function, formal))?
                .iter()
                .zip(vars)
                .for_each(|(&value, &var)| b.set(var, value));
        }
        b.set(self.stack_pointer, b.get(stack_before));
        b.set(caller, b.get(own_caller));
        b.jump(exit);
        Ok(())
    }
}

impl<'b> Call<'b> {
    pub(super) fn subroutine(&self, callee: SymbolId, function: &'b Function) -> Result<()> {
        let (b, frame, lowering) = (self.i.b, self.i.frame, self.i.frame.lowering);
        let resume = b.add_block();
        let (entry, caller, site, transfer) = {
            let Region { subroutines, unlowered } = &mut *lowering.region.borrow_mut();
            let subroutine = subroutines.entry(callee).or_insert_with(|| {
                unlowered.push(callee);
                let vars = |&formal| {
                    let (ty, count) = shape(function, formal);
                    (0..count).map(|_| b.declare(ty)).collect()
                };
                let transfer = function.parameters.iter().chain(&function.results).map(vars).collect();
                Subroutine {
                    entry: b.add_block(),
                    exit: b.add_block(),
                    caller: b.declare(B32),
                    returns: Vec::new(),
                    transfer,
                }
            });
            subroutine.returns.push(resume);
            (subroutine.entry, subroutine.caller, subroutine.returns.len() - 1, subroutine.transfer.clone())
        };
        let (parameters, results) = transfer.split_at(function.parameters.len());
        for ((&argument, &formal), vars) in self.arguments.iter().zip(&function.parameters).zip(parameters) {
            self.read(argument, shape(function, formal))?.iter().zip(vars).for_each(|(&value, &var)| b.set(var, value));
        }

        // The callee may be the caller again, and overwrite its variables.
        let saved: Vec<Var> = frame
            .linkage
            .map_or(Vec::new(), |linkage| linkage.into_iter().chain(live_registers(frame, self.i.position)).collect());
        let stored_type = |var: Var| b.function().vars[var].max(B32);
        let mut size = 0u64;
        let offsets: Vec<u64> = saved
            .iter()
            .map(|&var| {
                let bytes = u64::from(stored_type(var).bytes());
                size = size.next_multiple_of(bytes) + bytes;
                size - bytes
            })
            .collect();
        let size = size.next_multiple_of(STACK_ALIGNMENT);
        let area = lowering.push_fixed(size, STACK_ALIGNMENT);
        saved
            .iter()
            .zip(&offsets)
            .for_each(|(&var, &offset)| b.store(Space::Local, area + offset, b.get(var).resize(stored_type(var))));
        b.set(caller, b.u32(site as u32));
        b.jump(entry);

        b.switch_to(resume);
        let area = b.get(lowering.stack_pointer) - size;
        b.set(lowering.stack_pointer, area);
        for (&var, &offset) in saved.iter().zip(&offsets) {
            let ty = b.function().vars[var];
            b.set(var, b.load(Space::Local, stored_type(var), area + offset).resize(ty));
        }
        for (&result, vars) in self.results.iter().zip(results) {
            self.write(result, &vars.iter().map(|&var| b.get(var)).collect::<Vec<_>>())?;
        }
        if frame.linkage.is_none() && lowering.region_values.get() < MOST_REGION_VALUES {
            let before = b.function().values.len();
            lowering.close_region()?;
            lowering.region_values.update(|sum| sum + b.function().values.len() - before);
        }
        Ok(())
    }
}

/// The registers that may hold a value across instruction number `position`: those mentioned on both sides of it, or
/// anywhere in the loops around it.
fn live_registers(frame: &Frame, position: usize) -> Vec<Var> {
    let function = frame.function;
    let mut mentions = BTreeMap::new();
    let mut loops = Vec::new();
    for (index, instruction) in function.instructions.iter().enumerate() {
        let mut operands = function.list(instruction.operands).to_vec();
        operands.extend(instruction.guard.map(|(number, _)| Operand::Name(Name::Register(Scalar::PRED, number), 0)));
        while let Some(operand) = operands.pop() {
            match operand {
                Operand::Name(Name::Register(ty, first), _) => {
                    for number in first..first + ty.bits().div_ceil(64) {
                        mentions.entry(number).or_insert((ty, index, index)).2 = index;
                    }
                }
                Operand::List(_, span) => operands.extend(function.list(span)),
                Operand::Name(Name::Label(reference), _) => match function.label(reference).1 {
                    Label::Code(target) if target as usize <= index => loops.push((target as usize, index)),
                    Label::Targets(_) => loops.push((0, index)),
                    _ => {}
                },
                _ => {}
            }
        }
    }
    for formal in function.parameters.iter().chain(&function.results) {
        if let Name::Register(ty, number) = *formal {
            mentions.insert(number, (ty, 0, usize::MAX));
        }
    }
    let (mut start, mut end) = (position, position);
    loops.sort_unstable();
    for &(head, tail) in loops.iter().chain(loops.iter().rev()) {
        if head <= end && start <= tail {
            (start, end) = (start.min(head), end.max(tail));
        }
    }
    let is_live = |&(_, (_, first, last)): &(u32, (Scalar, usize, usize))| first <= end && start <= last;
    mentions.into_iter().filter(is_live).map(|(number, (ty, ..))| frame.register(ty, number)).collect()
}
