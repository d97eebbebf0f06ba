//! Branches, calls and the ends of threads.

use super::prelude::*;
use super::{calls, services};
use crate::abi::services::Fault;
use crate::ir::Terminator;
use crate::syntax::{Label, Name, Operand};

pub const OPCODES: &[Opcode] = &[
    op("bra", 1..=1, "", "uni", |i| leave(i, Terminator::Jump(i.frame.block(i.operands[0])?.into()))),
    op("brx", 2..=2, "", "idx uni", branch_indexed),
    op("call", 1..=4, "", "uni", calls::call),
    op("ret", 0..=0, "", "uni", |i| leave(i, i.frame.return_terminator())),
    op("exit", 0..=0, "", "", |i| leave(i, Terminator::Return)),
    op("trap", 0..=0, "", "", trap),
    op("brkpt", 0..=0, "", "", trap),
    op("alloca", 2..=3, "u32 u64", "", allocate),
    op("stacksave", 1..=1, "u32 u64", "", |i| i.set(i.b.get(i.frame.lowering.stack_pointer).resize(i.ty().ir()))),
    op("stackrestore", 1..=1, "u32 u64", "", restore_stack),
    // A sleep may last no time at all, kernels here never overlap early, and there are no counters or registers to
    // tune.
    op("nanosleep", 1..=1, "u32", "", |_| Ok(())),
    op("griddepcontrol", 0..=0, "", "launch_dependents wait", |_| Ok(())),
    op("pmevent", 1..=1, "", "mask", |_| Ok(())),
    op("setmaxnreg", 1..=1, "u32", "inc dec sync aligned", |_| Ok(())),
];

fn leave(i: &Ins, terminator: Terminator) -> Result<()> {
    i.b.leave(terminator);
    Ok(())
}

fn trap(i: &Ins) -> Result<()> {
    services::fail(i.b, Fault::Trap);
    Ok(())
}

fn branch_indexed(i: &Ins) -> Result<()> {
    let list = match i.operands[1] {
        Operand::Name(Name::Label(reference), 0)
            if let (_, Label::Targets(span)) = i.frame.function.label(reference) =>
        {
            span
        }
        _ => return Err(invalid!("expected the label of a `.branchtargets` list")),
    };
    let targets = i.frame.function.list(list).iter().map(|&label| i.frame.block(label)).collect::<Result<Vec<_>>>()?;
    i.b.dispatch(i.src_u32(0)?, &targets);
    i.b.switch_to(i.b.add_block());
    Ok(())
}

fn allocate(i: &Ins) -> Result<()> {
    let alignment = if i.operands.len() == 3 { i.immediate(2)? } else { 8 };
    let size = i.src(1)?.min_u(1 << 30).resize(B32);
    i.set(i.frame.lowering.push(size, alignment).resize(i.ty().ir()))
}

fn restore_stack(i: &Ins) -> Result<()> {
    i.b.set(i.frame.lowering.stack_pointer, i.src(0)?.resize(B32));
    Ok(())
}
