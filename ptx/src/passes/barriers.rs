//! Legalises CUDA's synchronisation in the cheapest form that is right:
//!
//! 1. barriers that every thread reaches together are the device's own;
//! 2. threads that leave early [stay, inactive](super::early_exit), and then it is so;
//! 3. otherwise the threads are [scheduled](super::scheduler) by a loop.

use super::{Mapping, early_exit, faults, interior, scheduler, ticket};
use crate::analysis::{Divergence, Waits};
use crate::ir::*;

pub struct Plan {
    pub waits: Waits,
    /// Whether some barrier involves only part of the block, or does not wait.
    pub has_partial_barriers: bool,
}

pub fn is_barrier(inst: &Inst) -> bool {
    matches!(inst.op, Op::Barrier(_))
}

impl Plan {
    pub fn new(function: &Function, mapping: &Mapping) -> Self {
        let cfg = Cfg::new(function);
        let whole_block = mapping.threads().map(|threads| u64::from(threads.next_multiple_of(32)));
        let is_partial = |inst: &Inst| {
            let count = function.as_constant(inst.args[1]);
            inst.op == Op::Barrier(Barrier::Arrive) || (count != Some(0) && (count.is_none() || count != whole_block))
        };
        let has_partial_barriers = function.insts(&cfg.order).any(|(.., inst)| is_barrier(inst) && is_partial(inst));
        Self { waits: Waits::new(function, &cfg), has_partial_barriers }
    }

    /// Whether lanes must be able to wait for other lanes of their warp.
    pub fn separates_lanes(&self) -> bool {
        self.waits.split_collectives || !self.waits.spins.is_empty()
    }

    pub fn needs_warps(&self) -> bool {
        self.has_partial_barriers || self.separates_lanes()
    }

    pub fn apply(&self, function: &mut Function, mapping: &Mapping) {
        faults::stop_waiting(function, &self.waits.polling);
        let is_simple = !self.needs_warps() && mapping.threads_per_item == 1;
        let keep_threads = |function: &mut Function| {
            if mapping.is_vectorised && mapping.longest_row() > 1 {
                interior::copy_for_interior_blocks(function);
            }
            early_exit::keep_threads(function)
        };
        if !(is_simple && (barriers_converge(function) || keep_threads(function))) {
            scheduler::schedule(function, mapping, self);
        }
        let cfg = Cfg::new(function);
        Builder::edit(function, |b| rewrite(b, &cfg.order, |_, inst| to_device_form(b, inst)));
        if self.waits.on_other_blocks {
            ticket::number_blocks_by_ticket(function, mapping);
        }
    }
}

fn barriers_converge(function: &Function) -> bool {
    let cfg = Cfg::new(function);
    let mut barriers = function.insts(&cfg.order).filter(|(.., inst)| is_barrier(inst)).peekable();
    barriers.peek().is_none() || {
        let divergence = Divergence::new(function, &cfg);
        barriers.all(|(block, ..)| !divergence.is_divergent_block(block))
    }
}

fn to_device_form<'b>(b: &'b Builder, inst: &Inst) -> Option<Val<'b>> {
    Some(match inst.op {
        Op::Barrier(Barrier::Count) => b.op(Op::GroupSum, Type::B32, &[b.val(inst.args[2]).resize(Type::B32)]),
        Op::Barrier(_) => b.op(Op::GroupBarrier, Type::Void, &[]),
        // Shared memory has no cache to be stale, so it is enough that the compiler keeps the order.
        Op::Atomic(Atomic {
            op: op @ (AtomicOp::Load | AtomicOp::Store),
            space: Space::Shared,
            acquire,
            release,
            ..
        }) => {
            let (access, fence) = (Access { space: Space::Shared, count: 1, volatile: false }, |ordered| {
                if ordered { Scope::Block } else { Scope::Warp }
            });
            b.effect(Op::Fence(fence(release)));
            let result = b.copy(inst, if op == AtomicOp::Load { Op::Load(access) } else { Op::Store(access) });
            b.effect(Op::Fence(fence(acquire)));
            result
        }
        _ => return None,
    })
}
