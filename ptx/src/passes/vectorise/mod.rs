//! Runs a whole block as one work-item, for devices whose work-items are loops over SIMD registers.
//!
//! Such a device's own vectoriser must assume the worst of every mask, barrier and shuffle. We know the block's shape,
//! and that nothing else runs in it: so rows of threads become explicit vectors, barriers become the ends of loops over
//! rows, shuffles become permutations, and shared atomics become plain arithmetic.

mod access;
mod coalesce;
mod control;
mod cost;
mod flatten;
mod instructions;
mod prepare;
mod recompute;
mod regions;
mod row;
mod schedule;
mod transfer;

pub use cost::{memory_runs_along_y, widest_row};

use super::Mapping;
use super::bases::Bases;
use super::mapping::GroupShape;
use super::simplify::simplify;
use crate::Target;
use crate::ir::*;

/// Threads' frames live on the stack of the thread that runs the block.
const MOST_LOCAL_BYTES: u64 = 1 << 20;

/// Barriers must be the device's own by now. Returns false, leaving the function unusable, if the kernel is too
/// tangled or too large, or would be faster in rows of one.
pub fn vectorise(function: &mut Function, target: &Target, mapping: &Mapping) -> bool {
    let GroupShape::Rows { block, length: width, count: rows } = mapping.shape else { return false };
    let has_barriers = function.insts(&Cfg::new(function).order).any(|(.., inst)| regions::is_barrier(inst));
    prepare::reshape_accesses(function, width, if has_barriers { rows } else { 1 });
    if function.local_bytes > MOST_LOCAL_BYTES {
        return false;
    }
    simplify(function);
    if width == 1 {
        let cfg = Cfg::new(function);
        Builder::edit(function, |b| rewrite_accesses(b, &cfg.order, |_, inst| access::unshare(b, inst)));
    } else if !make_rows(function, target, mapping, width, has_barriers) {
        return false;
    }
    let uses_shared =
        function.insts(&Cfg::new(function).order).any(|(.., inst)| inst.op.space() == Some(Space::Shared));
    // The lines of neighbouring blocks tend to follow one another in memory.
    let joins_blocks = !has_barriers && !uses_shared && block[0] >= 8 && block[1] * block[2] > 1;
    regions::loop_over_rows(function, rows, joins_blocks) && function.local_bytes <= 2 * MOST_LOCAL_BYTES
}

fn make_rows(function: &mut Function, target: &Target, mapping: &Mapping, width: u32, has_barriers: bool) -> bool {
    flatten::flatten_short_arms(function);
    super::numbering::merge_equal_values(function);
    coalesce::join_fields(function, width);
    if !has_barriers {
        super::interior::copy_for_interior_rows(function);
    }
    let cfg = Cfg::new(function);
    let Some((schedule, shapes)) = schedule::Schedule::new(function, &cfg, width) else { return false };
    if !mapping.has_warps && !cost::vectors_pay(function, target, &cfg, &schedule, &shapes) {
        return false;
    }
    let heat = cost::heat_of_accesses(function, &cfg, &shapes);
    let bases = Bases::add(function, &cfg, shapes, width);
    function.width = width;
    Builder::edit(function, |b| control::linearise(b, &schedule, &bases, target, mapping, heat));
    super::variables::promote(function);
    simplify(function);
    true
}
