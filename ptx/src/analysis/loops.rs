//! The nest of loops in reducible control flow. A loop goes by its header.

use crate::ir::{Block, Cfg};
use cranelift_entity::SecondaryMap;

pub struct Loops {
    innermost: SecondaryMap<Block, Option<Block>>,
    parents: SecondaryMap<Block, Option<Block>>,
}

impl Loops {
    pub fn new(cfg: &Cfg) -> Self {
        let mut loops = Self { innermost: SecondaryMap::new(), parents: SecondaryMap::new() };
        // Outer loops come first, and inner ones then claim their blocks.
        for &header in cfg.order.iter().filter(|&&block| cfg.is_loop_header(block)) {
            loops.parents[header] = loops.innermost[header];
            cfg.loop_blocks(header).into_iter().for_each(|block| loops.innermost[block] = Some(header));
        }
        loops
    }

    /// The loops that hold `block`, from the inside out.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Block> + '_ {
        std::iter::successors(self.innermost[block], |&header| self.parents[header])
    }

    /// The loops that are left on the way from one block to another, from the inside out.
    pub fn left(&self, from: Block, to: Block) -> impl Iterator<Item = Block> + '_ {
        self.around(from).take_while(move |&header| self.around(to).all(|other| other != header))
    }
}
