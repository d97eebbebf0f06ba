//! Breaks up huge blocks and loops, over which the CPU back end would take quadratic time. Nothing but
//! [`emit`](crate::emit) can follow, since control flow may no longer be reducible.

use crate::Argument;
use crate::ir::*;
use rustc_hash::FxHashSet;

const LONGEST_BLOCK: usize = 8000;
/// The back end takes each of them out of the loop, and then has no register for it.
const MOST_CONSTANTS_IN_LOOP: usize = 1000;

pub fn break_up(function: &mut Function) {
    let cfg = Cfg::new(function);
    if function.insts(&cfg.order).count() <= LONGEST_BLOCK {
        return;
    }
    let mut long_blocks = cfg.order.clone();
    long_blocks.retain(|&block| function.blocks[block].insts.len() > LONGEST_BLOCK);
    let crowded_loops = cfg.order.iter().copied().filter(|&block| cfg.is_loop_header(block));
    let crowded_loops: Vec<_> = crowded_loops
        .filter(|&header| count_constants(function, &cfg.loop_blocks(header)) > MOST_CONSTANTS_IN_LOOP)
        .collect();
    if long_blocks.is_empty() && crowded_loops.is_empty() {
        return;
    }
    let cell = function.add_local_word();
    Builder::edit(function, |b| {
        // The back end cannot merge a block that does this with another.
        let leave_mark = || b.store_vector(Access::VOLATILE_LOCAL, b.u32(cell), &[b.u32(0)]);
        crowded_loops.iter().for_each(|&header| add_second_entry(b, &cfg, header, leave_mark));
        let mut count = 0;
        rewrite(b, &long_blocks, |_, _| {
            count += 1;
            if count % (LONGEST_BLOCK / 2) == 0 {
                b.when(b.argument(Argument::Zero).eq(count as u64), leave_mark);
            }
            None
        });
    });
}

fn count_constants(function: &Function, blocks: &[Block]) -> usize {
    let operands = function.insts(blocks).flat_map(|(.., inst)| &inst.args);
    operands.filter_map(|&operand| function.as_constant(operand)).collect::<FxHashSet<_>>().len()
}

/// Makes the loop one that the back end does not recognise: it can also be entered on its way round.
fn add_second_entry(b: &Builder, cfg: &Cfg, header: Block, leave_mark: impl Fn()) {
    let parameters = b.function().blocks[header].parameters.clone();
    let [fork, way_round] = [(); 2].map(|()| b.add_block());
    let [first_values, next_values] = [fork, way_round].map(|block| {
        let types: Vec<_> = parameters.iter().map(|&parameter| b.val(parameter).ty).collect();
        types.into_iter().map(|ty| b.function_mut().add_parameter(block, ty)).collect::<Values>()
    });
    for &from in cfg.predecessors(header) {
        for edge in b.function_mut().blocks[from].terminator.edges_mut().iter_mut().filter(|edge| edge.to == header) {
            edge.to = if cfg.leads_back(from, header) { way_round } else { fork };
        }
    }
    b.switch_to(fork);
    let entries = [way_round, header].map(|to| Edge { to, args: first_values.clone() });
    b.terminate(Terminator::Branch(b.argument(Argument::Zero).eq(1).id, entries));
    b.switch_to(way_round);
    (0..4).for_each(|_| leave_mark());
    b.terminate(Terminator::Jump(Edge { to: header, args: next_values }));
}
