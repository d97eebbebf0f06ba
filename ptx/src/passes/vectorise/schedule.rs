//! Decides the order in which a row runs the blocks that its lanes ask for, as Moll and Hack do in "Partial
//! Control-Flow Linearization".
//!
//! The row always runs the first step in which any lane waits. So uniform branches stay branches, and lanes that
//! part meet again as early as they can. Which steps may have lanes waiting is known before the kernel runs, and
//! that says exactly which values the branches make vary.

use crate::analysis::{Among, Lanes, Loops, Shape};
use crate::ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// More waiting steps than this take quadratic time, and gain little.
const MOST_WAITING: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Block(Block),
    /// Goes round the loop with this header, after all its blocks.
    Repeat(Block),
    End,
}

/// Positions in [`Schedule::steps`], in order.
pub type Waiting = SmallVec<[usize; 4]>;

pub struct Schedule {
    /// Each block comes before those that it dominates, and each loop's blocks are together.
    pub steps: Vec<Step>,
    /// Where other lanes may be waiting while each step runs.
    pub waiting: Vec<Waiting>,
    /// For each loop, whether lanes may leave it while others stay.
    pub left_early: SecondaryMap<Block, bool>,
    /// The [`Op::Escaped`] values that come from such loops.
    pub escaped_early: Vec<Value>,
    positions: SecondaryMap<Block, usize>,
    repeats: SecondaryMap<Block, usize>,
}

pub fn with(waiting: &Waiting, step: usize) -> Waiting {
    let mut more = waiting.clone();
    if let Err(place) = more.binary_search(&step) {
        more.insert(place, step);
    }
    more
}

impl Schedule {
    /// Also marks the values that escape loops, and gives the shape of every value.
    pub fn new(function: &mut Function, cfg: &Cfg, width: u32) -> Option<(Self, SecondaryMap<Value, Shape>)> {
        let loops = Loops::new(cfg);
        let escapes = mark_escapes(function, cfg, &loops);
        let mut schedule = Self::order(function, cfg, &loops);
        let mut varying = Vec::new();
        loop {
            let shapes = Lanes::given(function, cfg, Among::Row(width), Some(&varying));
            let joins = schedule.follow_lanes(function, &loops, &shapes)?;
            let escaped =
                escapes.iter().filter(|&&(_, from, to)| loops.left(from, to).any(|header| schedule.left_early[header]));
            schedule.escaped_early = escaped.map(|&(value, ..)| value).collect();
            let parameters = joins.iter().flat_map(|&block| &function.blocks[block].parameters).copied();
            let known = varying.len();
            varying.extend(parameters.chain(schedule.escaped_early.iter().copied()));
            if varying[known..].iter().all(|&value| shapes[value] == Shape::Varying) {
                let mut barriers = function.insts(&cfg.order).filter(|(.., inst)| super::regions::is_barrier(inst));
                let all_meet = barriers.all(|(block, ..)| schedule.waiting[schedule.positions[block]].is_empty());
                return all_meet.then_some((schedule, shapes));
            }
        }
    }

    fn order(function: &Function, cfg: &Cfg, loops: &Loops) -> Self {
        let dominators = cfg.dominators();
        // A block that leaves loops is placed after the outermost of them.
        let mut children = SecondaryMap::<Block, [Vec<Block>; 2]>::new();
        for &block in &cfg.order {
            if let Some(parent) = dominators.parent(block) {
                let outermost = loops.left(parent, block).last();
                children[outermost.unwrap_or(parent)][usize::from(outermost.is_some())].push(block);
            }
        }
        let (mut steps, mut work) = (Vec::new(), vec![Step::End, Step::Block(Function::ENTRY)]);
        let [mut positions, mut repeats] = [(); 2].map(|()| SecondaryMap::with_capacity(function.blocks.len()));
        while let Some(step) = work.pop() {
            match step {
                Step::Block(block) => {
                    positions[block] = steps.len();
                    let [inside, after] =
                        children[block].each_ref().map(|blocks| blocks.iter().rev().copied().map(Step::Block));
                    work.extend(after.chain(cfg.is_loop_header(block).then_some(Step::Repeat(block))).chain(inside));
                }
                Step::Repeat(header) => repeats[header] = steps.len(),
                Step::End => {}
            }
            steps.push(step);
        }
        Self {
            waiting: vec![Waiting::new(); steps.len()],
            steps,
            left_early: SecondaryMap::new(),
            escaped_early: Vec::new(),
            positions,
            repeats,
        }
    }

    pub fn position(&self, block: Block) -> usize {
        self.positions[block]
    }

    /// The step that an edge from step `from` leads to.
    pub fn target(&self, from: usize, to: Block) -> usize {
        if self.positions[to] <= from { self.repeats[to] } else { self.positions[to] }
    }

    /// Fills in who waits where. Gives the blocks that lanes reach at different times.
    fn follow_lanes(
        &mut self,
        function: &Function,
        loops: &Loops,
        shapes: &SecondaryMap<Value, Shape>,
    ) -> Option<Vec<Block>> {
        let mut joins = Vec::new();
        let mut position = 0;
        while position < self.steps.len() {
            let waiting = self.waiting[position].clone();
            if waiting.len() > MOST_WAITING {
                return None;
            }
            // The step is passed over when it has no lanes.
            self.go_on(&waiting);
            match self.steps[position] {
                Step::Block(block) => {
                    let terminator = &function.blocks[block].terminator;
                    let parts = terminator.condition().is_some_and(|condition| !shapes[condition].is_uniform());
                    let targets: Waiting =
                        terminator.edges().iter().map(|edge| self.target(position, edge.to)).collect();
                    for (index, edge) in terminator.edges().iter().enumerate() {
                        let others = if parts { with(&waiting, targets[1 - index]) } else { waiting.clone() };
                        joins.extend(others.contains(&targets[index]).then_some(edge.to));
                        for header in loops.left(block, edge.to) {
                            self.left_early[header] |=
                                others.first().is_some_and(|&first| first <= self.repeats[header]);
                        }
                        self.go_on(&with(&others, targets[index]));
                    }
                    if targets.is_empty() {
                        self.go_on(&with(&waiting, self.steps.len() - 1));
                    }
                }
                Step::Repeat(header) => {
                    if self.add_waiting(self.positions[header], &waiting) {
                        position = self.positions[header];
                        continue;
                    }
                }
                Step::End => {}
            }
            position += 1;
        }
        Some(joins)
    }

    fn go_on(&mut self, waiting: &[usize]) {
        if let Some((&next, rest)) = waiting.split_first() {
            self.add_waiting(next, rest);
        }
    }

    fn add_waiting(&mut self, position: usize, more: &[usize]) -> bool {
        let waiting = &mut self.waiting[position];
        let before = waiting.len();
        waiting.extend_from_slice(more);
        waiting.sort_unstable();
        waiting.dedup();
        waiting.len() > before
    }
}

/// Gives each new [`Op::Escaped`], with the block of its value and its own.
fn mark_escapes(function: &mut Function, cfg: &Cfg, loops: &Loops) -> Vec<(Value, Block, Block)> {
    let (homes, mut escapes) = (cfg.homes(function), Vec::new());
    for &block in &cfg.order {
        let (mut data, mut marks, first) =
            (std::mem::take(&mut function.blocks[block]), FxHashMap::default(), escapes.len());
        let mut marked = |function: &mut Function, value: Value| match homes[value] {
            Some(home) if home != block && loops.left(home, block).next().is_some() => {
                *marks.entry(value).or_insert_with(|| {
                    escapes.push((function.add_value(Op::Escaped, function[value].ty, &[value]), home, block));
                    escapes[escapes.len() - 1].0
                })
            }
            _ => value,
        };
        for &value in &data.insts {
            for index in 0..function[value].args.len() {
                function.values[value].args[index] = marked(function, function[value].args[index]);
            }
        }
        data.terminator.for_each_use(|value| *value = marked(function, *value));
        data.insts.splice(..0, escapes[first..].iter().map(|&(mark, ..)| mark));
        function.blocks[block] = data;
    }
    escapes
}
