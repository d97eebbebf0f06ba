//! Gives a small kernel a second copy for the rows, or the blocks, in which no thread fails the bounds checks at its
//! start. Nearly all are such, and their copy needs no masks.

use crate::ir::*;
use crate::passes::variables::{copy_blocks, demote};

const MOST_INSTRUCTIONS: usize = 600;

/// The kernel must have no barriers.
pub fn copy_for_interior_rows(function: &mut Function) {
    copy_unless_any(function, |fails| fails.b.op(Op::Row(Row::Any), Type::Bool, &[fails]));
}

pub fn copy_for_interior_blocks(function: &mut Function) {
    copy_unless_any(function, |fails| {
        fails.b.op(Op::Barrier(Barrier::Count), Type::B32, &[fails.b.u32(0), fails.b.u32(0), fails]).ne(0)
    });
}

fn copy_unless_any(function: &mut Function, any: fn(Val) -> Val) {
    let cfg = Cfg::new(function);
    let checks = leading_checks(function, &cfg);
    if checks.is_empty() || function.insts(&cfg.order).count() > MOST_INSTRUCTIONS {
        return;
    }
    demote(function);
    // Each check's branch gets a block of its own, for a row to change copies at.
    let branches: Vec<Block> = checks
        .iter()
        .map(|&(block, _)| {
            let (branch, terminator) = (function.add_block(), std::mem::take(&mut function.blocks[block].terminator));
            function.blocks[branch].terminator = terminator;
            function.blocks[block].terminator = Terminator::Jump(branch.into());
            branch
        })
        .collect();
    demote(function);
    let copies = copy_blocks(function, &Cfg::new(function).order, |_, var| var);
    Builder::edit(function, |b| {
        for (&branch, &(_, exit)) in branches.iter().zip(&checks) {
            let terminator = b.function().blocks[copies[&branch]].terminator.clone();
            if let Terminator::Branch(condition, edges) = terminator {
                b.switch_to(copies[&branch]);
                b.branch(any(b.val(condition) ^ exit as u64), branch, edges[1 - exit].to);
            }
        }
    });
    function.blocks[Function::ENTRY] =
        BlockData { terminator: Terminator::Jump(copies[&Function::ENTRY].into()), ..BlockData::default() };
    crate::passes::to_ssa(function);
}

/// The branches at the start of which one edge ends the thread at once, and that edge.
fn leading_checks(function: &Function, cfg: &Cfg) -> Vec<(Block, usize)> {
    let ends = |edge: &Edge| function.blocks[edge.to].insts.is_empty() && function.successors(edge.to).next().is_none();
    let (mut checks, mut block) = (Vec::new(), Function::ENTRY);
    while let Terminator::Branch(_, edges) = &function.blocks[block].terminator
        && let Some(exit) = edges.iter().position(ends)
        && cfg.predecessors(block).len() <= 1
    {
        checks.push((block, exit));
        block = edges[1 - exit].to;
    }
    checks
}

/// The blocks that only rows at an edge run.
pub fn edge_blocks(function: &Function, cfg: &Cfg) -> Vec<Block> {
    let entries = cfg.order.iter().filter_map(|&block| match &function.blocks[block].terminator {
        Terminator::Branch(condition, edges) if function[*condition].op == Op::Row(Row::Any) => Some(edges[0].to),
        _ => None,
    });
    flood(&mut vec![false; function.blocks.len()], entries, |block| function.successors(block))
}
