//! Turns generic accesses into accesses to one space.
//!
//! A generic address is shared or local only if it descends from an [`Op::Window`] of this kernel. One that is such a
//! window plus an offset is certainly in that space; where neither can be shown, the access tests the address.

use crate::ir::*;
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

/// A set of the things that a value may be.
type Origins = u8;
/// A number or a global address.
const PLAIN: Origins = 1;
const SHARED: Origins = 2;
const LOCAL: Origins = 4;

/// `completely` also rewrites the accesses whose space is not known, and leaves no [`Op::Window`].
pub fn resolve(function: &mut Function, completely: bool) {
    if !function.mentions(|inst| inst.op.space() == Some(Space::Generic) || matches!(inst.op, Op::Window(_))) {
        return;
    }
    let cfg = Cfg::new(function);
    let origins = infer(function, &cfg);
    Builder::edit(function, |b| {
        rewrite_accesses(b, &cfg.order, |_, inst| match inst.op {
            Op::Window(space) if completely => {
                Some([b.val(inst.args[0]).resize(Type::B64) + (space.window() << 32)][..].into())
            }
            op if op.space() == Some(Space::Generic) => {
                // An atomic on local memory is undefined; an ordered load or store there is not.
                let is_update =
                    matches!(op, Op::Atomic(atomic) if !matches!(atomic.op, AtomicOp::Load | AtomicOp::Store));
                let possible = Some(origins[inst.args[0]] & if is_update { !LOCAL } else { !0 })
                    .filter(|&set| set != 0)
                    .unwrap_or(PLAIN);
                (completely || possible.is_power_of_two()).then(|| access_any(b, inst, possible))
            }
            _ => None,
        });
    });
    super::simplify::simplify(function);
}

fn space_of(origin: Origins) -> Space {
    match origin {
        SHARED => Space::Shared,
        LOCAL => Space::Local,
        _ => Space::Global,
    }
}

fn access_any<'b>(b: &'b Builder, inst: &Inst, possible: Origins) -> SmallVec<[Val<'b>; 4]> {
    let first = 1 << possible.ilog2();
    if possible == first {
        return access(b, inst, space_of(first));
    }
    let is_there = b.val(inst.args[0]).part(Type::B32, 1).eq(space_of(first).window());
    b.choose_all(is_there, || access(b, inst, space_of(first)), || access_any(b, inst, possible - first))
}

fn access<'b>(b: &'b Builder, inst: &Inst, space: Space) -> SmallVec<[Val<'b>; 4]> {
    let mut args = b.vals(&inst.args);
    args[..2].iter_mut().for_each(|part| *part = part.resize(space.address_type()));
    let own = Access { space, count: 1, volatile: false };
    let op = match inst.op {
        Op::Atomic(Atomic { op: AtomicOp::Load, .. }) if space == Space::Local => Op::Load(own),
        Op::Atomic(_) if space == Space::Local => Op::Store(own),
        op => op.in_space(space),
    };
    b.results(op, inst.ty, &args)
}

fn infer(function: &Function, cfg: &Cfg) -> SecondaryMap<Value, Origins> {
    let mut origins = SecondaryMap::with_capacity(function.values.len());
    for (value, _) in function.values.iter().filter(|(_, inst)| matches!(inst.op, Op::Const(_) | Op::Input(_))) {
        origins[value] = PLAIN;
    }
    // What a load may give: anything that has been stored.
    let mut in_memory = PLAIN;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &cfg.order {
            let data = &function.blocks[block];
            for (index, &parameter) in data.parameters.iter().enumerate() {
                let set = cfg.incoming(function, block, index).fold(0, |set, (_, arg)| set | origins[arg]);
                changed |= set & !origins[parameter] != 0;
                origins[parameter] |= set;
            }
            for &value in &data.insts {
                let inst = &function[value];
                if inst.op.space().is_some() {
                    let stored = inst.args[2..].iter().fold(0, |set, &arg| set | origins[arg]);
                    changed |= stored & !in_memory != 0;
                    in_memory |= stored;
                }
                let set = origins_of(function, inst, &origins, in_memory);
                changed |= set & !origins[value] != 0;
                origins[value] |= set;
            }
        }
    }
    origins
}

fn origins_of(function: &Function, inst: &Inst, origins: &SecondaryMap<Value, Origins>, in_memory: Origins) -> Origins {
    let of = |index: usize| origins[inst.args[index]];
    let is_offset = |index: usize| of(index) == PLAIN || is_index(function, inst.args[index]);
    let keeps_window = |expected: u64| function.as_constant(inst.args[1]).is_some_and(|bits| bits >> 32 == expected);
    match inst.op {
        Op::Window(Space::Shared) => SHARED,
        Op::Window(_) => LOCAL,
        Op::Load(Access { space: Space::Parameter, .. })
        | Op::Compare(_)
        | Op::FloatCompare(_)
        | Op::Float(_)
        | Op::Convert(..) => PLAIN,
        Op::Load(_) | Op::Atomic(_) => in_memory,
        Op::Select => of(1) | of(2),
        Op::Extract(_) => of(0),
        Op::Binary(Binary::Add | Binary::Sub) if inst.ty == Type::B64 && is_offset(1) => of(0),
        Op::Binary(Binary::Add) if inst.ty == Type::B64 && is_offset(0) => of(1),
        Op::Binary(Binary::And) if inst.ty == Type::B64 && keeps_window(0xffff_ffff) => of(0),
        Op::Binary(Binary::Or) if inst.ty == Type::B64 && keeps_window(0) => of(0),
        // The low half of a whole address, and the distance between two, say nothing of the window.
        Op::Unary(Unary::Truncate) if of(0).count_ones() <= 1 => PLAIN,
        Op::Binary(Binary::Sub) if (of(0) | of(1)).count_ones() <= 1 => PLAIN,
        // Anything else may hold a window's bits somewhere.
        _ => inst.args.iter().fold(PLAIN, |set, &arg| set | origins[arg]),
    }
}

/// Whether a 64-bit value is too small to hold a window, or is scaled as an index is.
fn is_index(function: &Function, value: Value) -> bool {
    let inst = &function[value];
    let constant = || function.as_constant(inst.args[1]);
    match inst.op {
        Op::Unary(Unary::ZeroExtend | Unary::SignExtend) => true,
        Op::Binary(Binary::Shl) => constant().is_some_and(|places| places < 16),
        Op::Binary(Binary::Mul) => constant().is_some_and(|factor| factor < 1 << 16),
        _ => false,
    }
}
