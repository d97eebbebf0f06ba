//! Cheaper addresses, for launches whose pointers are the starts of allocations of under 2 GiB. An offset into one is
//! decided by its low 32 bits, whatever wraps on the way.

mod narrow;
mod neighbours;

use super::simplify::{remove_unused, simplify};
use crate::analysis::{Among, Lanes, Origin, Shape, origins, residue};
use crate::ir::*;
use crate::{Addressing, Argument, Launch, Target};
use cranelift_entity::SecondaryMap;

/// Intel's compiler gives no more arguments a surface of their own.
const MOST_POINTERS: usize = 16;

/// For each global access through a buffer, the offset of that parameter.
type Buffers = SecondaryMap<Value, Option<u32>>;

/// For devices whose work-items are lanes.
pub fn shorten_addresses(function: &mut Function, target: &Target, launch: &Launch) {
    // Each may be passed twice.
    if launch.parameters.len() + 8 * MOST_POINTERS > target.max_argument_bytes as usize / 2 {
        return;
    }
    let cfg = Cfg::new(function);
    let buffers = find(function, &cfg, launch, |_| true);
    if !has_buffers(function) {
        return;
    }
    if target.addressing == Addressing::Flat {
        let fresh = without_carried(function, &cfg, &buffers);
        narrow::use_offsets(function, &cfg, &fresh, |b, parameter, offset, immediate| {
            [start(b, parameter) + offset.extend(Type::B64, true) + immediate, b.u64(0)]
        });
        neighbours::derive(function, &cfg, &buffers);
    } else if is_reached_only_directly(function, &cfg, &buffers) {
        neighbours::derive(function, &cfg, &buffers);
        // An offset that may be negative would cost another addition.
        narrow::use_offsets(function, &cfg, &buffers, |b, parameter, offset, immediate| {
            [b.argument(Argument::Pointer(parameter)), (offset + immediate).resize(Type::B64)]
        });
    } else if !neighbours::derive(function, &cfg, &buffers) {
        return function.pointers.clear();
    }
    remove_unused(function, &cfg);
}

fn start(b: &Builder, parameter: u32) -> Val<'_> {
    b.argument(Argument::Parameter { offset: parameter, size: 8 })
}

/// Moving a whole address on is cheaper than widening an offset on each trip of a loop.
fn without_carried(function: &Function, cfg: &Cfg, buffers: &Buffers) -> Buffers {
    let (mut is_carried, mut buffers) = (SecondaryMap::<Value, bool>::new(), buffers.clone());
    for (_, value, inst) in function.insts(&cfg.order) {
        let carries =
            |&arg: &Value| function[arg].ty == Type::B64 && (is_carried[arg] || function[arg].op == Op::Parameter);
        if inst.args.first().is_some_and(carries) {
            buffers[value] = None;
        }
        is_carried[value] = inst.args.iter().any(carries);
    }
    buffers
}

fn has_buffers(function: &Function) -> bool {
    function.pointers.iter().any(|&(_, is_buffer)| is_buffer)
}

/// A back end may take it that nothing else leads to what a pointer argument does. The runtime's own memory cannot.
fn is_reached_only_directly(function: &Function, cfg: &Cfg, buffers: &Buffers) -> bool {
    let is_runtime_memory =
        |&(value, _): &(Value, u64)| matches!(function[value].op, Op::Input(Input::Argument(Argument::Buffer(_))));
    let mut others = function
        .insts(&cfg.order)
        .filter(|&(_, value, inst)| inst.op.space() == Some(Space::Global) && buffers[value].is_none());
    others.all(|(.., inst)| {
        residue(function, inst.args[0], 63).is_some_and(|sum| sum.terms.iter().any(is_runtime_memory))
    })
}

/// For rows that are vectors, which then need not test whether an index wraps among their lanes.
pub fn rule_out_wrapping(function: &mut Function, launch: &Launch, row: u32) {
    let cfg = Cfg::new(function);
    let shapes = Lanes::analyse(function, &cfg, Among::Row(row));
    let may_wrap = |address: Value| shapes[address].is_inexact() || shapes[address] == Shape::Varying;
    if !function.insts(&cfg.order).any(|(.., inst)| inst.op.space() == Some(Space::Global) && may_wrap(inst.args[0])) {
        return;
    }
    let buffers = find(function, &cfg, launch, |address| !shapes[address].is_uniform());
    if has_buffers(function) {
        narrow::use_offsets(function, &cfg, &buffers, |b, parameter, offset, immediate| {
            [start(b, parameter) + b.op(Op::Unary(Unary::WidenOffset), Type::B64, &[offset]) + immediate, b.u64(0)]
        });
        simplify(function);
    }
}

/// Looks at the accesses whose address is `wanted`, and notes in the function what it takes their pointers for.
fn find(function: &mut Function, cfg: &Cfg, launch: &Launch, wanted: impl Fn(Value) -> bool) -> Buffers {
    let (origins, mut pointers, mut buffers) = (origins(function, cfg), Vec::new(), Buffers::new());
    for (_, value, inst) in function.insts(&cfg.order).filter(|(.., inst)| inst.op.space() == Some(Space::Global)) {
        if let Origin::Parameter(offset) = origins[inst.args[0]]
            && wanted(inst.args[0])
        {
            if pointers.len() < MOST_POINTERS && pointers.iter().all(|&(known, _)| known != offset) {
                pointers.push((offset, launch.passes_buffer(offset)));
            }
            buffers[value] = pointers.contains(&(offset, true)).then_some(offset);
        }
    }
    function.pointers = pointers;
    buffers
}
