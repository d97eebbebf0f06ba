//! The shape of a function's control flow.

use super::{Block, Function, Value};
use cranelift_entity::{EntityRef, SecondaryMap};
use std::cell::OnceCell;

const UNREACHED: u32 = u32::MAX;

/// Valid until an edge changes.
pub struct Cfg {
    /// The reachable blocks in reverse postorder: only loops lead backwards.
    pub order: Vec<Block>,
    position: Vec<u32>,
    /// One entry for each edge, grouped by the block that it leads to.
    predecessors: Vec<Block>,
    /// Where each block's group starts, and the last one ends.
    groups: Vec<u32>,
    dominators: OnceCell<Dominators>,
}

/// The nodes that `root` reaches, in reverse postorder.
fn reverse_postorder<I: Iterator<Item = Block>>(
    count: usize,
    root: Block,
    successors: impl Fn(Block) -> I,
) -> Vec<Block> {
    let mut seen = vec![false; count];
    seen[root.index()] = true;
    let (mut order, mut stack) = (Vec::with_capacity(count), Vec::with_capacity(count));
    stack.push((root, successors(root)));
    while let Some((block, rest)) = stack.last_mut() {
        match rest.find(|next| !std::mem::replace(&mut seen[next.index()], true)) {
            Some(next) => stack.push((next, successors(next))),
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}

/// Marks the `starts` and whatever `next` leads to from them, without passing through a marked block. Gives the
/// blocks that it marked.
pub fn flood<I: Iterator<Item = Block>>(
    marks: &mut [bool],
    starts: impl IntoIterator<Item = Block>,
    next: impl Fn(Block) -> I,
) -> Vec<Block> {
    let (mut found, mut work) = (Vec::new(), Vec::from_iter(starts));
    while let Some(block) = work.pop() {
        if !std::mem::replace(&mut marks[block.index()], true) {
            found.push(block);
            work.extend(next(block));
        }
    }
    found
}

fn positions(count: usize, order: &[Block]) -> Vec<u32> {
    let mut position = vec![UNREACHED; count];
    for (index, block) in order.iter().enumerate() {
        position[block.index()] = index as u32;
    }
    position
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let count = function.blocks.len();
        let order = reverse_postorder(count, Function::ENTRY, |block| function.successors(block));
        let mut groups = vec![0; count + 1];
        order.iter().flat_map(|&block| function.successors(block)).for_each(|next| groups[next.index()] += 1);
        (1..=count).for_each(|index| groups[index] += groups[index - 1]);
        let mut predecessors = vec![Function::ENTRY; groups[count] as usize];
        for &block in order.iter().rev() {
            for next in function.successors(block) {
                groups[next.index()] -= 1;
                predecessors[groups[next.index()] as usize] = block;
            }
        }
        Self { position: positions(count, &order), order, predecessors, groups, dominators: OnceCell::new() }
    }

    pub fn position(&self, block: Block) -> u32 {
        self.position[block.index()]
    }

    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[self.groups[block.index()] as usize..self.groups[block.index() + 1] as usize]
    }

    pub fn dominators(&self) -> &Dominators {
        self.dominators.get_or_init(|| {
            Dominators::solve(self.position.len(), self.order.clone(), |block| self.predecessors(block).iter().copied())
        })
    }

    pub fn leads_back(&self, from: Block, to: Block) -> bool {
        self.position(to) <= self.position(from)
    }

    pub fn is_loop_header(&self, block: Block) -> bool {
        self.predecessors(block).iter().any(|&from| self.leads_back(from, block))
    }

    /// The blocks of the loop that `header` starts, in order. Control flow must be reducible.
    pub fn loop_blocks(&self, header: Block) -> Vec<Block> {
        let mut inside = rustc_hash::FxHashSet::from_iter([header]);
        let mut work: Vec<_> =
            self.predecessors(header).iter().copied().filter(|&from| self.leads_back(from, header)).collect();
        while let Some(block) = work.pop() {
            if inside.insert(block) {
                work.extend(self.predecessors(block));
            }
        }
        let mut blocks = Vec::from_iter(inside);
        blocks.sort_unstable_by_key(|&block| self.position(block));
        blocks
    }

    /// What each edge into `block` passes for its parameter number `index`.
    pub fn incoming<'a>(
        &'a self,
        function: &'a Function,
        block: Block,
        index: usize,
    ) -> impl Iterator<Item = (Block, Value)> + 'a {
        self.predecessors(block).iter().flat_map(move |&from| {
            let edges = function.blocks[from].terminator.edges().iter();
            edges.filter(move |edge| edge.to == block).map(move |edge| (from, edge.args[index]))
        })
    }

    /// The block of each parameter and instruction.
    pub fn homes(&self, function: &Function) -> SecondaryMap<Value, Option<Block>> {
        let mut homes = SecondaryMap::with_capacity(function.values.len());
        for &block in &self.order {
            let data = &function.blocks[block];
            data.parameters.iter().chain(&data.insts).for_each(|&value| homes[value] = Some(block));
        }
        homes
    }
}

/// A dominator tree, by Cooper, Harvey and Kennedy's "A Simple, Fast Dominance Algorithm".
pub struct Dominators {
    order: Vec<Block>,
    position: Vec<u32>,
    /// By position, as is `span`.
    parent: Vec<u32>,
    /// The node's preorder number in the tree, and the size of its subtree.
    span: Vec<(u32, u32)>,
}

impl Dominators {
    /// Post-dominators. A block that has only the thread's end after it has no parent. A loop with no exit is taken
    /// to end at its last block.
    pub fn reversed(function: &Function, cfg: &Cfg) -> Self {
        let (end, count) = (Block::new(function.blocks.len()), function.blocks.len() + 1);
        let (mut last, mut can_end) = (Vec::new(), vec![false; count]);
        let returns = cfg.order.iter().filter(|&&block| function.successors(block).next().is_none());
        for &block in returns.chain(cfg.order.iter().rev()) {
            if !can_end[block.index()] {
                last.push(block);
                flood(&mut can_end, [block], |block| cfg.predecessors(block).iter().copied());
            }
        }
        last.sort_unstable();
        let order = reverse_postorder(count, end, |block| {
            if block == end { &last } else { cfg.predecessors(block) }.iter().copied()
        });
        Self::solve(count, order, |block| {
            function.successors(block).chain(last.binary_search(&block).is_ok().then_some(end))
        })
    }

    fn solve<I: Iterator<Item = Block>>(count: usize, order: Vec<Block>, predecessors: impl Fn(Block) -> I) -> Self {
        let position = positions(count, &order);
        let mut parent = vec![UNREACHED; order.len()];
        parent[0] = 0;
        let (mut changed, mut known) = (true, Vec::new());
        while std::mem::take(&mut changed) {
            for (index, &block) in order.iter().enumerate().skip(1) {
                let places = predecessors(block).map(|from| position[from.index()]);
                known.extend(places.filter(|&from| from != UNREACHED && parent[from as usize] != UNREACHED));
                // Deepest first, so that a ladder of edges into one block is climbed once.
                known.sort_unstable_by(|a, b| b.cmp(a));
                let common = known.drain(..).reduce(|mut a, mut b| {
                    while a != b {
                        if a > b { a = parent[a as usize] } else { b = parent[b as usize] }
                    }
                    a
                });
                let common = common.unwrap_or(UNREACHED);
                changed |= std::mem::replace(&mut parent[index], common) != common;
            }
        }
        let mut span = vec![(0, 1); order.len()];
        for index in (1..order.len()).rev() {
            span[parent[index] as usize].1 += span[index].1;
        }
        let mut next_child = vec![1; order.len()];
        for index in 1..order.len() {
            let above = parent[index] as usize;
            span[index].0 = next_child[above];
            next_child[above] += span[index].1;
            next_child[index] = span[index].0 + 1;
        }
        Self { order, position, parent, span }
    }

    pub fn parent(&self, block: Block) -> Option<Block> {
        let index = self.position[block.index()];
        let parent = *self.parent.get(index as usize)?;
        let is_end = parent == 0 && self.order[0] != Function::ENTRY;
        (index != 0 && !is_end).then(|| self.order[parent as usize])
    }

    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let span = |block: Block| self.span.get(self.position[block.index()] as usize);
        span(above)
            .zip(span(below))
            .is_some_and(|(&(start, size), &(number, _))| (start..start + size).contains(&number))
    }

    /// The blocks, each followed by those that it dominates.
    pub fn preorder(&self) -> Vec<Block> {
        let mut blocks = self.order.clone();
        self.order.iter().zip(&self.span).for_each(|(&block, &(number, _))| blocks[number as usize] = block);
        blocks
    }
}
