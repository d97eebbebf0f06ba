//! Keeps local variables out of memory where it can, and lays out the rest.

use crate::error::{Result, invalid};
use crate::ir::*;
use crate::{Argument, limits};
use cranelift_entity::SecondaryMap;
use std::collections::BTreeMap;

/// The slot that a value points into, and the offset.
type Pointers = SecondaryMap<Value, Option<(Slot, u32)>>;

/// Turns each slot that is only accessed at constant offsets into variables. Returns whether there was any.
pub fn promote(function: &mut Function) -> bool {
    if function.slots.is_empty() {
        return false;
    }
    let cfg = Cfg::new(function);
    let (pointers, boundaries) = survey(function, &cfg);
    if boundaries.values().all(Vec::is_empty) {
        return false;
    }
    Builder::edit(function, |b| {
        // Each run of bytes that no access starts or ends inside is one variable.
        let mut cells = SecondaryMap::<Slot, BTreeMap<u32, (u32, Var)>>::new();
        for (slot, offsets) in boundaries.iter() {
            let runs = offsets.windows(2).filter(|run| run[1] - run[0] <= 8);
            cells[slot] =
                runs.map(|run| (run[0], (run[1] - run[0], b.declare(Type::holding(8 * (run[1] - run[0])))))).collect();
        }
        let place = |inst: &Inst, element: u32, ty: Type| {
            let (slot, offset) = pointers[inst.args[0]].filter(|&(slot, _)| !cells[slot].is_empty())?;
            let start = offset + element * ty.bytes();
            Some(
                cells[slot]
                    .range(start..start + ty.bytes())
                    .map(move |(&at, &(size, var))| (u64::from(8 * (at - start)), size, var)),
            )
        };
        let read = |load: &Inst, element| {
            place(load, element, load.ty)?
                .map(|(shift, _, var)| b.get(var).resize(load.ty) << shift)
                .reduce(|low, high| low | high)
        };
        rewrite_accesses(b, &cfg.order, |_, inst| match inst.op {
            Op::Load(Access { space: Space::Local, count, .. }) => {
                (0..count.into()).map(|element| read(inst, element)).collect()
            }
            Op::Store(Access { space: Space::Local, .. }) => {
                for (stored, element) in b.vals(&inst.args[2..]).into_iter().zip(0..) {
                    for (shift, size, var) in place(inst, element, stored.ty)? {
                        b.set(var, (stored >> shift).resize(Type::holding(8 * size)) & (u64::MAX >> (64 - 8 * size)));
                    }
                }
                Some(Default::default())
            }
            _ => None,
        });
    });
    true
}

/// Follows each slot's address. Gives, for the slots whose address goes nowhere else, where their accesses start and
/// end.
fn survey(function: &Function, cfg: &Cfg) -> (Pointers, SecondaryMap<Slot, Vec<u32>>) {
    let mut pointers = Pointers::new();
    for (value, input) in function.inputs() {
        if let Input::Slot(slot) = input {
            pointers[value] = Some((slot, 0));
        }
    }
    let (mut boundaries, mut escapes) = (SecondaryMap::<Slot, Vec<u32>>::new(), SecondaryMap::<Slot, bool>::new());
    for &block in &cfg.order {
        for &value in &function.blocks[block].insts {
            let inst = &function[value];
            let mut other_uses = &inst.args[..];
            if let Some((slot, offset)) = inst.args.first().and_then(|&first| pointers[first]) {
                other_uses = &inst.args[1..];
                match inst.op {
                    Op::Binary(Binary::Add) if let Some(more) = function.as_constant(inst.args[1]) => {
                        pointers[value] = Some((slot, offset.wrapping_add(more as u32)));
                    }
                    // Compilers add to an aligned address in this way.
                    Op::Binary(Binary::Or)
                        if let Some(more) = function
                            .as_constant(inst.args[1])
                            .filter(|&more| more < function.slots[slot].alignment) =>
                    {
                        pointers[value] = Some((slot, offset | more as u32));
                    }
                    Op::Window(Space::Local) | Op::Unary(Unary::ZeroExtend | Unary::Truncate)
                        if inst.ty >= Type::B32 =>
                    {
                        pointers[value] = Some((slot, offset));
                    }
                    Op::Load(Access { space: Space::Local, count, .. })
                    | Op::Store(Access { space: Space::Local, count, .. })
                        if offset < 1 << 30 =>
                    {
                        let size = inst.args.get(2).map_or(inst.ty, |&stored| function[stored].ty).bytes();
                        boundaries[slot].extend((0..=u32::from(count)).map(|element| offset + element * size));
                    }
                    _ => escapes[slot] = true,
                }
            }
            other_uses.iter().filter_map(|&arg| pointers[arg]).for_each(|(slot, _)| escapes[slot] = true);
        }
        let passed = function.blocks[block].terminator.edges().iter().flat_map(|edge| &edge.args);
        passed.filter_map(|&arg| pointers[arg]).for_each(|(slot, _)| escapes[slot] = true);
    }
    for (slot, offsets) in boundaries.iter_mut() {
        offsets.retain(|_| !escapes[slot]);
        offsets.sort_unstable();
        offsets.dedup();
    }
    (pointers, boundaries)
}

/// Gives each slot that is still in use its place in the thread's local memory.
pub fn lay_out(function: &mut Function) -> Result<()> {
    let inputs = if function.slots.is_empty() { Vec::new() } else { function.used_inputs(&Cfg::new(function)) };
    for (value, input) in inputs {
        if let Input::Slot(slot) = input {
            let offset = function.local_bytes.next_multiple_of(function.slots[slot].alignment);
            function.local_bytes = offset + function.slots[slot].size.max(1);
            let address = function.constant(Type::B32, offset);
            function.alias(value, address);
        }
    }
    if function.local_bytes > 2 * limits::LOCAL_BYTES {
        return Err(invalid!("the kernel needs {} bytes of local memory for each thread", function.local_bytes));
    }
    Ok(())
}

/// The CPU back end interleaves the lanes' local memory, and forgets to where it sees a choice between two pointers
/// into it. Adding an opaque zero makes the choice one between indices.
pub fn hide_choices(function: &mut Function) {
    if function.local_bytes == 0 {
        return;
    }
    let cfg = Cfg::new(function);
    let homes = cfg.homes(function);
    let is_choice = |mut address: Val| loop {
        match address.op() {
            Op::Select => return true,
            Op::Parameter => return homes[address.id].is_some_and(|block| !cfg.is_loop_header(block)),
            Op::Unary(_) => address = address.arg(0),
            Op::Binary(_) if address.arg(1).as_constant().is_some() => address = address.arg(0),
            _ => return false,
        }
    };
    Builder::edit(function, |b| {
        rewrite(b, &cfg.order, |value, inst| {
            if inst.op.space() == Some(Space::Local) && is_choice(b.val(inst.args[0])) {
                let hidden = b.val(inst.args[0]) + b.argument(Argument::Zero);
                b.function_mut().values[value].args[0] = hidden.id;
            }
            None
        });
    });
}
