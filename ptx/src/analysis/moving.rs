//! Which values of a loop are bound to differ from one round to the next. A loop cannot wait at such an address.

use crate::ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

/// The first of `blocks` is the loop's header.
pub fn moving_values(function: &Function, cfg: &Cfg, blocks: &[Block]) -> FxHashSet<Value> {
    let stores: Vec<_> =
        function.insts(blocks).map(|(.., inst)| inst).filter(|inst| matches!(inst.op, Op::Store(_))).collect();
    // The address of a lock is often loaded again for each attempt.
    let is_overwritten = |load: &Inst| {
        let is_anywhere = |address| load.op.space() == Some(Space::Local) && function.as_constant(address).is_none();
        stores.iter().any(|store| {
            store.op.space() == load.op.space() && (store.args[0] == load.args[0] || is_anywhere(store.args[0]))
        })
    };
    let staying = staying_values(function, cfg, blocks);
    let mut moving: FxHashSet<_> = function.blocks[blocks[0]].parameters.iter().copied().collect();
    moving.retain(|parameter| !staying.contains(parameter));
    for &block in blocks {
        // An inner loop that starts from the same values goes through the same ones.
        for (index, &parameter) in function.blocks[block].parameters.iter().enumerate() {
            if !staying.contains(&parameter)
                && cfg.incoming(function, block, index).any(|(_, arg)| moving.contains(&arg))
            {
                moving.insert(parameter);
            }
        }
        for (_, value, inst) in function.insts(&[block]).filter(|(_, value, _)| !staying.contains(value)) {
            if inst.args.iter().any(|arg| moving.contains(arg))
                || inst.op.exchange().is_some()
                || (matches!(inst.op, Op::Load(_)) && is_overwritten(inst))
            {
                moving.insert(value);
            }
        }
    }
    moving
}

/// The choices through which a value can come round unchanged, as when a descent of a tree finds a node locked.
fn staying_values(function: &Function, cfg: &Cfg, blocks: &[Block]) -> FxHashSet<Value> {
    let mut choices = FxHashMap::<Value, Vec<Value>>::default();
    for &block in blocks {
        for (index, &parameter) in function.blocks[block].parameters.iter().enumerate() {
            let incoming = cfg.incoming(function, block, index);
            let from_inside = incoming.filter(|&(from, _)| block != blocks[0] || cfg.leads_back(from, block));
            choices.insert(parameter, from_inside.map(|(_, arg)| arg).collect());
        }
    }
    let selects = function.insts(blocks).filter(|(.., inst)| inst.op == Op::Select);
    choices.extend(selects.map(|(_, value, inst)| (value, inst.args[1..].to_vec())));

    let copies = choices.iter().flat_map(|(&choice, sources)| sources.iter().map(move |&source| (source, choice)));
    let cycles = petgraph::algo::kosaraju_scc(&petgraph::graphmap::DiGraphMap::<Value, ()>::from_edges(copies));
    let passes_header = |cycle: &Vec<Value>| {
        cycle.len() > 1 && cycle.iter().any(|value| function.blocks[blocks[0]].parameters.contains(value))
    };
    let mut staying: FxHashSet<_> = cycles.into_iter().filter(passes_header).flatten().collect();
    staying.extend(function.blocks[blocks[0]].parameters.iter().filter(|&own| choices[own].contains(own)));
    staying
}
