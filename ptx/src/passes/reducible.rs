//! Gives every loop one entry. The CPU back end runs a kernel with any other kind of loop one thread at a time.
//!
//! A loop with several entries gets a new head, which branches to whichever of them was wanted.

use super::variables::demote;
use crate::ir::*;
use cranelift_entity::SecondaryMap;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;

pub fn make_reducible(function: &mut Function) {
    let cfg = Cfg::new(function);
    let dominators = cfg.dominators();
    let is_natural =
        |from| function.successors(from).all(|to| !cfg.leads_back(from, to) || dominators.dominates(to, from));
    if cfg.order.iter().all(|&block| is_natural(block)) {
        return;
    }
    demote(function);
    let mut predecessors = SecondaryMap::<Block, Vec<Block>>::new();
    cfg.order.iter().for_each(|&block| predecessors[block] = cfg.predecessors(block).to_vec());
    let mut regions = vec![cfg.order];
    while let Some(region) = regions.pop() {
        for mut cycle in cycles(function, &region) {
            cycle.sort_unstable();
            let is_entry = |block: &Block| predecessors[*block].iter().any(|from| cycle.binary_search(from).is_err());
            let entries: Vec<_> = cycle.iter().copied().filter(is_entry).collect();
            if entries.len() > 1 {
                Builder::edit(function, |b| add_head(b, &entries, &mut predecessors));
            }
            // What is left are the loops inside this one.
            cycle.retain(|block| entries.binary_search(block).is_err());
            regions.push(cycle);
        }
    }
}

/// The strongly connected sets of several blocks within `region`.
fn cycles(function: &Function, region: &[Block]) -> Vec<Vec<Block>> {
    let mut graph = DiGraph::<Block, ()>::new();
    let nodes: FxHashMap<Block, NodeIndex> = region.iter().map(|&block| (block, graph.add_node(block))).collect();
    for block in region {
        for &next in function.successors(*block).filter_map(|next| nodes.get(&next)) {
            graph.add_edge(nodes[block], next, ());
        }
    }
    let components = petgraph::algo::kosaraju_scc(&graph).into_iter().filter(|component| component.len() > 1);
    components.map(|component| component.into_iter().map(|node| graph[node]).collect()).collect()
}

fn add_head(b: &Builder, entries: &[Block], predecessors: &mut SecondaryMap<Block, Vec<Block>>) {
    let (head, wanted) = (b.add_block(), b.declare(Type::B32));
    for (&entry, number) in entries.iter().zip(0..) {
        for from in std::mem::take(&mut predecessors[entry]) {
            let detour = b.add_block();
            b.function_mut().blocks[from]
                .terminator
                .edges_mut()
                .iter_mut()
                .filter(|edge| edge.to == entry)
                .for_each(|edge| edge.to = detour);
            b.switch_to(detour);
            b.set(wanted, b.u32(number));
            b.jump(head);
        }
    }
    b.switch_to(head);
    // Hidden from the back end, which would otherwise thread the jumps back as they were.
    b.dispatch(b.get(wanted).hidden(), entries);
}
