//! Which blocks some of a block's threads may run without the rest, and which values may differ between threads for
//! that or any other reason. It errs only towards "divergent".

use super::{Among, Lanes};
use crate::ir::*;
use cranelift_entity::{EntityRef, SecondaryMap};

pub struct Divergence {
    blocks: Vec<bool>,
    values: SecondaryMap<Value, bool>,
    post_dominators: Dominators,
}

impl Divergence {
    pub fn new(function: &Function, cfg: &Cfg) -> Self {
        let shapes = Lanes::analyse(function, cfg, Among::Block);
        let mut values = SecondaryMap::with_capacity(function.values.len());
        function.values.keys().rev().for_each(|value| values[value] = !shapes[value].is_uniform());
        let mut this = Self {
            blocks: vec![false; function.blocks.len()],
            values,
            post_dominators: Dominators::reversed(function, cfg),
        };
        let [mut is_join, mut marks] = [(); 2].map(|()| vec![false; function.blocks.len()]);
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &cfg.order {
                let (data, apart) = (&function.blocks[block], this.is_divergent_block(block));
                for (index, &parameter) in data.parameters.iter().enumerate() {
                    let differs = apart
                        || is_join[block.index()]
                        || cfg.incoming(function, block, index).any(|(_, arg)| this.values[arg]);
                    changed |= differs && !std::mem::replace(&mut this.values[parameter], true);
                }
                for &value in &data.insts {
                    let inst = &function[value];
                    let is_collective = matches!(inst.op, Op::Barrier(_) | Op::GroupSum | Op::GroupAny);
                    let differs = apart || (!is_collective && inst.args.iter().any(|&arg| this.values[arg]));
                    changed |= differs && !std::mem::replace(&mut this.values[value], true);
                }
                // A branch inside a divergent region rejoins no later than the region does.
                if !apart && data.terminator.condition().is_some_and(|condition| this.values[condition]) {
                    let join = this.post_dominators.parent(block);
                    let onwards = |block| function.successors(block).filter(move |&next| Some(next) != join);
                    // Marks of its own, because the region goes on behind an inner loop that is known to be divergent.
                    for inside in flood(&mut marks, onwards(block), onwards) {
                        marks[inside.index()] = false;
                        changed |= !std::mem::replace(&mut this.blocks[inside.index()], true);
                    }
                    changed |= join.is_some_and(|join| !std::mem::replace(&mut is_join[join.index()], true));
                }
            }
        }
        this
    }

    pub fn is_divergent_block(&self, block: Block) -> bool {
        self.blocks[block.index()]
    }

    pub fn is_divergent(&self, value: Value) -> bool {
        self.values[value]
    }

    /// The first block after `block` that every path passes, and that all threads run together.
    pub fn reunion(&self, block: Block) -> Option<Block> {
        std::iter::successors(self.post_dominators.parent(block), |&later| self.post_dominators.parent(later))
            .find(|&later| !self.is_divergent_block(later))
    }
}
