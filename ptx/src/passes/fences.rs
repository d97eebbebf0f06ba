//! A barrier orders global memory too, for which a GPU waits on a fence of its own. Only the first barrier after an
//! access has to.

use crate::ir::*;
use cranelift_entity::EntityRef;

pub fn weaken_barriers(function: &mut Function) {
    if !function.mentions(|inst| inst.op == Op::GroupBarrier) {
        return;
    }
    let cfg = Cfg::new(function);
    // Whether an access is waiting for a fence afterwards, where the operation decides that.
    let leaves_access = |op: Op| match op {
        Op::GroupBarrier => Some(false),
        _ => (op.space() == Some(Space::Global)).then_some(true),
    };
    let at_end =
        |block: Block| function.blocks[block].insts.iter().rev().find_map(|&it| leaves_access(function[it].op));
    let starts = cfg.order.iter().filter(|&&block| at_end(block) == Some(true));
    let mut follows_access = vec![false; function.blocks.len()];
    flood(&mut follows_access, starts.flat_map(|&block| function.successors(block)), |block| {
        at_end(block).is_none().then(|| function.successors(block)).into_iter().flatten()
    });
    for &block in &cfg.order {
        let mut is_waiting = follows_access[block.index()];
        for &value in &function.blocks[block].insts {
            let op = function.values[value].op;
            if op == Op::GroupBarrier && !is_waiting {
                function.values[value].op = Op::SharedBarrier;
            }
            is_waiting = leaves_access(op).unwrap_or(is_waiting);
        }
    }
}
