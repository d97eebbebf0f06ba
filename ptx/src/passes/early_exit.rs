//! Makes barriers legal that only fail to be because some threads leave early.
//!
//! A thread that leaves runs the rest of its code at once, and then follows the others as a ghost: it computes what is
//! uniform, so that it takes their branches and meets their barriers, and skips everything else. Uniform values stay
//! uniform, which the general scheduler cannot offer.

use super::barriers::is_barrier;
use super::variables::{copy_blocks, demote};
use crate::analysis::{Among, Divergence, Lanes};
use crate::ir::*;
use cranelift_entity::{EntityRef, SecondaryMap};
use std::collections::BTreeSet;

/// A branch, and which of its edges leads away from all barriers.
#[derive(Clone, Copy, PartialEq)]
struct Exit {
    block: Block,
    edge: usize,
}

/// Returns false, with the function unchanged, if this is not enough.
pub fn keep_threads(function: &mut Function) -> bool {
    let cfg = Cfg::new(function);
    let mut before_barrier = vec![false; function.blocks.len()];
    let with_barriers: Vec<_> =
        function.insts(&cfg.order).filter(|(.., inst)| is_barrier(inst)).map(|(block, ..)| block).collect();
    flood(&mut before_barrier, with_barriers.iter().copied(), |block| cfg.predecessors(block).iter().copied());

    let (exits, remaining, divergence) = find_exits(function, &cfg, &before_barrier);
    if with_barriers.iter().any(|&block| divergence.is_divergent_block(block)) {
        return false;
    }
    // Each exit gets a copy of the code that follows it.
    let tail = |function: &Function, exit: &Exit| {
        let first = function.blocks[exit.block].terminator.edges()[exit.edge].to;
        flood(&mut vec![false; function.blocks.len()], [first], |block| function.successors(block))
    };
    let mut budget = function.insts(&cfg.order).count() + 16_384;
    if exits.iter().any(|exit| {
        budget.checked_sub(function.insts(&tail(function, exit)).count()).map(|left| budget = left).is_none()
    }) {
        return false;
    }

    let mut haunted = vec![false; function.blocks.len()];
    let onwards = |block| remaining.successors(block).filter(|next| before_barrier[next.index()]);
    let mut skeleton = flood(&mut haunted, exits.iter().flat_map(|exit| onwards(exit.block)), onwards);
    skeleton.retain(|&block| !divergence.is_divergent_block(block));
    // With no living thread to vouch for them, uniform loads and loops could go anywhere.
    let is_risky = |(_, value, inst): (_, Value, &Inst)| {
        matches!(inst.op, Op::Load(_))
            && !divergence.is_divergent(value)
            && function.as_constant(inst.args[0]).is_none()
    };
    let needs_company =
        skeleton.iter().any(|&block| cfg.is_loop_header(block)) || function.insts(&skeleton).any(is_risky);

    let alive = function.vars.push(Type::Bool);
    let ghosts = Ghosts { alive, divergence, before_barrier };
    let mut ends = SecondaryMap::<Block, Option<Block>>::new();
    Builder::edit(function, |b| skeleton.iter().for_each(|&block| ends[block] = Some(ghosts.guard_effects(b, block))));
    let end_of = |block: Block| ends[block].unwrap_or(block);
    demote(function);

    let exits: Vec<_> = exits.iter().map(|exit| (exit.block, Exit { block: end_of(exit.block), ..*exit })).collect();
    let copies: Vec<_> =
        exits.iter().map(|(_, exit)| copy_blocks(function, &tail(function, exit), |_, var| var)).collect();
    Builder::edit(function, |b| {
        b.set(alive, b.bool(true));
        for &block in &skeleton {
            let exit = exits.iter().find(|&&(from, _)| from == block).map(|(_, exit)| exit.edge);
            ghosts.steer(b, block, end_of(block), exit, remaining.blocks[block].terminator.condition());
        }
        let parked =
            exits.iter().zip(&copies).filter_map(|(&(original, exit), copies)| ghosts.park(b, original, exit, copies));
        // Only afterwards, since where one exit's ghosts rejoin may be the block of another.
        for rejoin in BTreeSet::from_iter(parked).into_iter().filter(|_| needs_company) {
            ghosts.end_if_alone(b, rejoin);
        }
    });
    super::to_ssa(function);
    true
}

/// The exits that only some threads may take, the function without them, and what diverges in that.
fn find_exits(function: &Function, cfg: &Cfg, before_barrier: &[bool]) -> (Vec<Exit>, Function, Divergence) {
    let mut candidates: Vec<(Exit, Value)> = cfg
        .order
        .iter()
        .filter_map(|&block| {
            let Terminator::Branch(condition, edges) = &function.blocks[block].terminator else { return None };
            let [first, second] = [0, 1].map(|edge| before_barrier[edges[edge].to.index()]);
            (first != second).then_some((Exit { block, edge: usize::from(first) }, *condition))
        })
        .collect();
    let shapes = Lanes::analyse(function, cfg, Among::Block);
    let mut exits: Vec<_> =
        candidates.extract_if(.., |(_, condition)| !shapes[*condition].is_uniform()).map(|(exit, _)| exit).collect();
    let (mut remaining, mut removed) = (function.clone(), 0);
    loop {
        for exit in &exits[removed..] {
            let terminator = &mut remaining.blocks[exit.block].terminator;
            *terminator = Terminator::Jump(terminator.edges()[1 - exit.edge].clone());
        }
        removed = exits.len();
        let divergence = Divergence::new(&remaining, &Cfg::new(&remaining));
        let diverges = |(exit, condition): &mut (Exit, Value)| {
            divergence.is_divergent_block(exit.block) || divergence.is_divergent(*condition)
        };
        // One at a time: an earlier exit makes all later ones look divergent.
        exits.extend(candidates.iter_mut().position(diverges).map(|index| candidates.remove(index).0));
        if exits.len() == removed {
            return (exits, remaining, divergence);
        }
    }
}

struct Ghosts {
    alive: Var,
    divergence: Divergence,
    before_barrier: Vec<bool>,
}

impl Ghosts {
    /// Puts what a ghost must not do under a test. Gives the block that now ends with the terminator.
    fn guard_effects(&self, b: &Builder, block: Block) -> Block {
        let mut after_guard = None;
        let mut end = block;
        rewrite(b, &[block], |value, inst| {
            let is_unsafe = inst.op.has_effect()
                || matches!(inst.op, Op::Load(_) | Op::ActiveLanes) && self.divergence.is_divergent(value);
            let is_for_all = is_barrier(inst) || !(is_unsafe || self.divergence.is_divergent(value));
            if is_for_all {
                after_guard.take().into_iter().for_each(|after| b.enter(after));
            } else if is_unsafe && after_guard.is_none() {
                let after = *after_guard.insert(b.add_block());
                b.jump_if(!b.get(self.alive), after);
            }
            end = b.current();
            (inst.op == Op::Barrier(Barrier::Count)).then(|| {
                let args = b.vals(&inst.args);
                b.op(inst.op, inst.ty, &[args[0], args[1], args[2] & b.get(self.alive)])
            })
        });
        if let Some(after) = after_guard {
            let terminator = std::mem::take(&mut b.function_mut().blocks[end].terminator);
            b.enter(after);
            b.terminate(terminator);
        }
        b.current()
    }

    /// Sends ghosts round the divergent code that follows `block`, and ends them where no barrier is left.
    fn steer(&self, b: &Builder, block: Block, end: Block, exit: Option<usize>, condition: Option<Value>) {
        let mut terminator = b.function().blocks[end].terminator.clone();
        let is_divergent_branch = condition.is_some_and(|condition| self.divergence.is_divergent(condition));
        for (_, edge) in terminator.edges_mut().iter_mut().enumerate().filter(|&(index, _)| Some(index) != exit) {
            let onwards = match () {
                _ if is_divergent_branch => self.divergence.reunion(block),
                _ if self.divergence.is_divergent_block(edge.to) => self.divergence.reunion(edge.to),
                _ => Some(edge.to),
            };
            let onwards = onwards.filter(|next| self.before_barrier[next.index()]);
            if onwards != Some(edge.to) {
                let test = b.add_block();
                b.switch_to(test);
                b.branch(b.get(self.alive), edge.to, onwards.unwrap_or_else(|| b.add_block()));
                edge.to = test;
            }
        }
        b.switch_to(end);
        if let (Terminator::Branch(condition, _), Some(edge)) = (&mut terminator, exit) {
            let (taken, alive) = (b.val(*condition), b.get(self.alive));
            *condition = if edge == 0 { taken & alive } else { taken | !alive }.id;
        }
        b.terminate(terminator);
    }

    /// Leads an exit through its copy of the tail, and from there back to the living, at the block that it gives.
    fn park(
        &self,
        b: &Builder,
        original: Block,
        exit: Exit,
        copies: &rustc_hash::FxHashMap<Block, Block>,
    ) -> Option<Block> {
        let mut terminator = b.function().blocks[exit.block].terminator.clone();
        let edges = terminator.edges_mut();
        edges[exit.edge].to = copies[&edges[exit.edge].to];
        let rejoin = if self.divergence.is_divergent_block(original) {
            self.divergence.reunion(original)
        } else {
            let rejoin = b.add_block();
            b.switch_to(rejoin);
            b.jump(std::mem::replace(&mut edges[1 - exit.edge].to, rejoin));
            Some(rejoin)
        };
        b.switch_to(exit.block);
        b.terminate(terminator);
        let rejoin = rejoin?;

        let mut last: Vec<_> =
            copies.values().copied().filter(|&block| b.function().successors(block).next().is_none()).collect();
        last.sort_unstable();
        for block in last {
            b.switch_to(block);
            b.set(self.alive, b.bool(false));
            b.jump(rejoin);
        }
        Some(rejoin)
    }

    fn end_if_alone(&self, b: &Builder, rejoin: Block) {
        let rest = b.add_block();
        let contents = std::mem::take(&mut b.function_mut().blocks[rejoin]);
        b.function_mut().blocks[rest] = contents;
        b.switch_to(rejoin);
        let any_alive = b.op(Op::GroupAny, Type::Bool, &[b.op(Op::Get(self.alive), Type::Bool, &[])]);
        b.branch(any_alive, rest, b.add_block());
    }
}
