//! Rebuilds addresses as a uniform base plus a 64-bit multiple of the lane, the one spelling that a back end's loop
//! vectoriser reliably takes for consecutive. PTX's own spelling becomes a gather, ten times slower. An access whose
//! index might wrap gets a slow arm for the rare row in which it does.

use super::bases::Bases;
use crate::analysis::{Among, Lanes};
use crate::ir::*;
use smallvec::SmallVec;

pub fn rebuild(function: &mut Function, row: u32) {
    let cfg = Cfg::new(function);
    let shapes = Lanes::analyse(function, &cfg, Among::Row(row));
    let bases = Bases::add(function, &cfg, shapes, row);
    Builder::edit(function, |b| {
        rewrite_accesses(b, &cfg.order, |_, inst| match inst.op {
            Op::Load(access) | Op::Store(access) if access.space != Space::Local => consecutive(b, &bases, inst),
            _ => None,
        });
    });
}

fn consecutive<'b>(b: &'b Builder, bases: &Bases, inst: &Inst) -> Option<SmallVec<[Val<'b>; 4]>> {
    let at = |base: Val<'b>, offset: Val<'b>| {
        let mut args = b.vals(&inst.args);
        (args[0], args[1]) = (base, offset);
        b.results(inst.op, inst.ty, &args)
    };
    let (address, whole, stride) = (inst.args[0], b.val(inst.args[0]), bases.shapes[inst.args[0]].stride()?);
    // A valid shared address is small, so its base is too, though it may be negative.
    let fast = || at(bases.base(b, address).extend(Type::B64, true), b.input(Input::WideLocalId) * stride as u64);
    Some(b.choose_all(bases.condition(b, address), fast, || {
        // The back end assumes that a signed index does not wrap, unless it cannot see one.
        let results = at(whole.like(0), whole.hidden());
        // Keeps the two arms from being merged into one gather.
        b.effect(Op::Fence(Scope::Warp));
        results
    }))
}
