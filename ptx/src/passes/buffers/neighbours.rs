//! Derives an address from that of an earlier access to the same buffer, where the two differ by the same amount in
//! all threads. Both lie in the buffer, so that amount fits 32 bits.

use super::Buffers;
use crate::analysis::{Among, Lanes, Residue, residue};
use crate::ir::*;
use rustc_hash::FxHashMap;

/// How many earlier accesses are tried.
const REACH: usize = 8;

struct Earlier {
    block: Block,
    address: Value,
    uniform: Residue,
}

/// Returns whether there was any such address.
pub fn derive(function: &mut Function, cfg: &Cfg, buffers: &Buffers) -> bool {
    let (shapes, homes) = (Lanes::analyse(function, cfg, Among::Block), cfg.homes(function));
    let mut residues = FxHashMap::default();
    for (_, value, inst) in function.insts(&cfg.order).filter(|&(_, value, _)| buffers[value].is_some()) {
        residues.extend(residue(function, inst.args[0], 32).map(|residue| (value, residue)));
    }
    let (dominators, mut earlier, mut found) = (cfg.dominators(), FxHashMap::<_, Vec<Earlier>>::default(), false);
    Builder::edit(function, |b| {
        rewrite(b, &cfg.order, |value, inst| {
            let (Residue { terms, constant }, block) = (residues.remove(&value)?, homes[value]?);
            let (terms, varying): (Vec<_>, Vec<_>) = terms.into_iter().partition(|term| shapes[term.0].is_uniform());
            let (uniform, is_uniform) = (Residue { terms, constant }, varying.is_empty());
            let others = earlier.entry((buffers[value], varying)).or_default();
            let usable = others.iter().rev().take(REACH).filter(|other| dominators.dominates(other.block, block));
            let nearest = usable.min_by_key(|other| other.uniform.terms != uniform.terms);
            let mut address = inst.args[0];
            if let Some(other) = nearest.filter(|other| !is_uniform && other.address != address) {
                let derived = b.val(other.address) + difference(b, &uniform, &other.uniform).extend(Type::B64, true);
                found |= derived.id != address;
                address = derived.id;
                b.function_mut().values[value].args[0] = address;
            }
            others.push(Earlier { block, address, uniform });
            None
        });
    });
    found
}

fn difference<'b>(b: &'b Builder, to: &Residue, from: &Residue) -> Val<'b> {
    let mut factors = std::collections::BTreeMap::from_iter(to.terms.iter().copied());
    for &(value, factor) in &from.terms {
        let total = factors.entry(value).or_default();
        *total = total.wrapping_sub(factor);
    }
    let terms = factors.into_iter().filter(|&(_, factor)| factor != 0);
    terms.fold(b.u32(0), |sum, (value, factor)| sum + b.val(value).resize(Type::B32) * factor)
        + to.constant.wrapping_sub(from.constant)
}
