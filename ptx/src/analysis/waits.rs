//! Finds where a thread may wait for another by other means than a barrier. Lanes that run in lock step, and blocks
//! that start in any order, would then wait for ever.

use super::lone::{Lone, picks_lone_thread};
use super::moving::moving_values;
use super::residue::{Residue, residue};
use super::{Among, Lanes, Shape};
use crate::ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use std::cell::OnceCell;

#[derive(Default)]
pub struct Waits {
    /// The heads of loops that may wait for a thread of the same block.
    pub spins: Vec<Block>,
    /// The heads of all loops that may wait, for whomever.
    pub polling: Vec<Block>,
    /// Whether a loop may wait for another block.
    pub on_other_blocks: bool,
    /// Whether the lanes of one warp operation may come to it from different branches.
    pub split_collectives: bool,
}

impl Waits {
    pub fn new(function: &Function, cfg: &Cfg) -> Self {
        let has = |wanted: fn(Op) -> bool| function.insts(&cfg.order).any(|(.., inst)| wanted(inst.op));
        let (may_poll, has_collectives) =
            (has(|op| op.exchange().is_some() || matches!(op, Op::Fence(_))), has(|op| matches!(op, Op::Warp(_))));
        let mut waits = Self::default();
        if may_poll || has_collectives {
            let shapes = Lanes::analyse(function, cfg, Among::Row(32));
            let finder = Finder {
                function,
                cfg,
                shapes,
                in_block: OnceCell::new(),
                dominators: cfg.dominators(),
                homes: cfg.homes(function),
            };
            waits.split_collectives = has_collectives && finder.has_split_collectives();
            for &header in cfg.order.iter().filter(|&&block| may_poll && cfg.is_loop_header(block)) {
                finder.examine_loop(header, &mut waits);
            }
        }
        waits
    }
}

struct Finder<'f> {
    function: &'f Function,
    cfg: &'f Cfg,
    /// Among the lanes of a warp.
    shapes: SecondaryMap<Value, Shape>,
    in_block: OnceCell<SecondaryMap<Value, Shape>>,
    dominators: &'f Dominators,
    homes: SecondaryMap<Value, Option<Block>>,
}

impl Finder<'_> {
    /// A loop waits if it looks at the same place again and again, and branches on what it sees.
    fn examine_loop(&self, header: Block, waits: &mut Waits) {
        let (function, blocks) = (self.function, self.cfg.loop_blocks(header));
        let position = |block| self.cfg.position(block);
        let is_inside = |block| blocks.binary_search_by_key(&position(block), |&inside| position(inside)).is_ok();
        let mut changing: FxHashSet<Value> =
            blocks.iter().flat_map(|&block| &function.blocks[block].parameters).copied().collect();
        let (mut polls, mut seen, mut has_barrier) = (Vec::new(), FxHashSet::default(), false);
        let moves_itself = self.writes_shared_each_round(header, is_inside);
        // A fence keeps a compiler from taking a plain load out of the loop, and programs count on that.
        let ops = || function.insts(&blocks).map(|(.., inst)| inst.op);
        let only_rereads =
            ops().any(|op| matches!(op, Op::Fence(_))) && !ops().any(|op| matches!(op, Op::Store(_) | Op::Atomic(_)));
        let exchange = |op: Op| match op {
            Op::Load(Access { space: space @ (Space::Global | Space::Shared), .. }) if only_rereads => {
                Some((AtomicOp::Load, space))
            }
            _ => op.exchange(),
        };
        let moving = moving_values(function, self.cfg, &blocks);
        for (block, value, inst) in function.insts(&blocks) {
            let changes = |arg: &Value| changing.contains(arg);
            match inst.op {
                Op::Barrier(_) if !inst.args.iter().any(changes) && self.dominates_latches(block, header) => {
                    has_barrier = true;
                }
                op if moves_itself && op.exchange() == Some((AtomicOp::Load, Space::Shared)) => {}
                // A compare-and-swap that expects what it last saw does not wait: some thread always succeeds.
                op if let Some(exchange) = exchange(op)
                    && (polls_with(function, exchange.0, inst) || is_only_compared(function, value, &blocks))
                    && (!inst.args[..2].iter().any(|arg| moving.contains(arg)) || self.is_unlocked_again(inst))
                    && !inst.args.get(2).is_some_and(|operand| changes(operand) && !is_masked(function, *operand)) =>
                {
                    polls.push((block, exchange, inst));
                    seen.insert(value);
                }
                _ if inst.args.iter().any(|arg| seen.contains(arg)) => drop(seen.insert(value)),
                _ => {}
            }
            if inst.op.space().is_some() || inst.args.iter().any(changes) {
                changing.insert(value);
            }
        }
        // What was seen may be tested on the way round.
        for &block in &blocks {
            for (index, &parameter) in function.blocks[block].parameters.iter().enumerate() {
                if self.cfg.incoming(function, block, index).any(|(_, arg)| seen.contains(&arg)) {
                    seen.insert(parameter);
                }
            }
            for &value in &function.blocks[block].insts {
                if function[value].args.iter().any(|arg| seen.contains(arg)) {
                    seen.insert(value);
                }
            }
        }
        let conditions =
            || blocks.iter().filter_map(|&block| Some((block, function.blocks[block].terminator.condition()?)));
        let exits = || conditions().filter(|&(block, _)| !function.successors(block).all(is_inside));
        // A loop that counts its way out does not wait, whatever else it tests.
        let is_flag = |condition: Value| {
            self.homes[condition].is_some_and(is_inside)
                && (!moving.contains(&condition) || self.comes_from_join(condition, header))
        };
        let steers = conditions().any(|(_, condition)| seen.contains(&condition));
        if !steers || !exits().any(|(_, condition)| seen.contains(&condition) || is_flag(condition)) {
            return;
        }
        waits.polling.push(header);
        // The other threads get their turn at the barrier.
        if has_barrier {
            return;
        }
        let warp_leaves_together = exits().all(|(_, condition)| self.shapes[condition].is_uniform());
        for (block, (op, space), poll) in polls {
            waits.on_other_blocks |= space == Space::Global;
            let spares_its_warp = warp_leaves_together
                || self.only_thread(block).is_some()
                || (op == AtomicOp::Load && self.stays_in_lane(poll));
            if space == Space::Shared || !spares_its_warp || self.is_signalled_within_block(block, poll) {
                waits.spins.push(header);
            }
        }
        waits.spins.dedup();
    }

    /// Whether a compare-and-swap takes a lock, of which the loop may try several: the word gets its old value back.
    fn is_unlocked_again(&self, attempt: &Inst) -> bool {
        let unlocks = |inst: &Inst| {
            matches!(inst.op.exchange(), Some((AtomicOp::Store | AtomicOp::Exchange, _)))
                && inst.args[..3] == attempt.args[..3]
        };
        matches!(attempt.op.exchange(), Some((AtomicOp::CompareExchange, _)))
            && self.function.insts(&self.cfg.order).any(|(.., inst)| unlocks(inst))
    }

    /// Whether whatever a lane may be waiting to read was written by the lane of the same number, in some warp.
    fn stays_in_lane(&self, poll: &Inst) -> bool {
        let function = self.function;
        let row_bits = (32 * poll.ty.bytes()).ilog2();
        let residue = |inst: &Inst| residue(function, inst.args[0], row_bits);
        let Some(polled) = residue(poll) else { return false };
        let is_lane = |&(value, factor): &(Value, u64)| {
            function[value].op == Op::Input(Input::LocalId(0)) && factor == poll.ty.bytes().into()
        };
        // Separate arguments are separate arrays.
        let shares_array =
            |written: &Residue| written.terms.iter().any(|term| !is_lane(term) && polled.terms.contains(term));
        let mut writes =
            function.insts(&self.cfg.order).map(|(.., inst)| inst).filter(|inst| is_global_write(inst)).map(residue);
        polled.terms.iter().any(is_lane)
            && polled
                .terms
                .iter()
                .all(|term| is_lane(term) || matches!(function[term.0].op, Op::Input(Input::Argument(_))))
            && writes.all(|written| written.is_some_and(|written| written == polled || !shares_array(&written)))
    }

    /// Whether another thread of the block writes at or near the polled address, with no barrier in between.
    fn is_signalled_within_block(&self, polling: Block, poll: &Inst) -> bool {
        let (function, poller) = (self.function, self.only_thread(polling));
        let terms = |inst: &Inst| residue(function, inst.args[0], 32).map(|sum| sum.terms);
        let barriers: Vec<Block> = function
            .insts(&self.cfg.order)
            .filter(|(.., inst)| matches!(inst.op, Op::Barrier(_)))
            .map(|(block, ..)| block)
            .collect();
        let is_separated = |writing| {
            barriers.iter().any(|&barrier| {
                self.dominators.dominates(barrier, writing) != self.dominators.dominates(barrier, polling)
            })
        };
        // Where each warp has such a thread, one that writes and then polls may be waiting for the others to arrive.
        let is_own = |writing| {
            poller.as_ref().is_some_and(|(lone, _)| {
                self.only_thread(writing) == poller
                    && (*lone == Lone::InBlock || writing == polling || !self.dominators.dominates(writing, polling))
            })
        };
        function.insts(&self.cfg.order).any(|(block, _, inst)| {
            (is_global_write(inst) || matches!(inst.op, Op::Store(Access { space: Space::Global, .. })))
                && terms(inst) == terms(poll)
                && !is_own(block)
                && !is_separated(block)
        })
    }

    /// Such a loop moves itself on, as warps that fill and scan a buffer together do.
    fn writes_shared_each_round(&self, header: Block, is_inside: impl Fn(Block) -> bool) -> bool {
        let is_write = |op: Op| op.exchange() == Some((AtomicOp::Store, Space::Shared));
        let (mut reached, mut work) = (FxHashSet::default(), vec![header]);
        while let Some(block) = work.pop() {
            if !self.function.insts(&[block]).any(|(.., inst)| is_write(inst.op)) {
                work.extend(self.function.successors(block).filter(|&next| is_inside(next) && reached.insert(next)));
            }
        }
        !reached.contains(&header)
    }

    fn dominates_latches(&self, block: Block, header: Block) -> bool {
        let mut latches = self.cfg.predecessors(header).iter().filter(|&&from| self.cfg.leads_back(from, header));
        latches.all(|&latch| self.dominators.dominates(block, latch))
    }

    /// Whether a condition tests a flag that the arms of a branch set to constants.
    fn comes_from_join(&self, mut value: Value, header: Block) -> bool {
        while self.function[value].op != Op::Parameter {
            match self.function[value].args[..] {
                [only] => value = only,
                [tested, other] if self.function.as_constant(other).is_some() => value = tested,
                _ => return false,
            }
        }
        let Some(block) = self.homes[value] else { return false };
        let index =
            self.function.blocks[block].parameters.iter().position(|&parameter| parameter == value).unwrap_or(0);
        let is_set_inside = |(from, arg): (Block, Value)| {
            self.dominators.dominates(header, from)
                && (self.function.as_constant(arg).is_some()
                    || (block == header && self.function[arg].op == Op::Parameter))
        };
        self.cfg.incoming(self.function, block, index).any(is_set_inside)
    }

    /// The two sides of the equation, if the way to `block` is open only where one picks out a lone thread.
    fn only_thread(&self, block: Block) -> Option<(Lone, [Option<Residue>; 2])> {
        let function = self.function;
        std::iter::successors(Some(block), |&below| self.dominators.parent(below)).find_map(|below| {
            let mut entries = self.cfg.predecessors(below).iter().filter(|&&from| !self.cfg.leads_back(from, below));
            let (Some(&from), None) = (entries.next(), entries.next()) else { return None };
            let Terminator::Branch(condition, [taken, _]) = &function.blocks[from].terminator else { return None };
            let wanted = Op::Compare(if taken.to == below { Compare::Eq } else { Compare::Ne });
            let test = &function[*condition];
            let in_block = || self.in_block.get_or_init(|| Lanes::analyse(function, self.cfg, Among::Block));
            let sides = (test.op == wanted).then(|| [test.args[0], test.args[1]])?;
            Some((picks_lone_thread(function, in_block(), sides)?, sides.map(|side| residue(function, side, 32))))
        })
    }

    fn has_split_collectives(&self) -> bool {
        let (function, post_dominators) = (self.function, Dominators::reversed(self.function, self.cfg));
        self.cfg.order.iter().any(|&block| {
            let Terminator::Branch(condition, edges) = &function.blocks[block].terminator else { return false };
            if self.shapes[*condition].is_uniform() {
                return false;
            }
            let join = post_dominators.parent(block);
            let [first, second] = [0, 1].map(|arm| {
                let (mut reached, mut work) = (FxHashSet::default(), vec![(block, edges[arm].to)]);
                // An arm that is empty settles it.
                while let Some((from, next)) =
                    work.pop().filter(|_| Some(edges[1 - arm].to) != join && !self.is_bare_return(edges[1 - arm].to))
                {
                    if Some(next) != join && !self.cfg.leads_back(from, next) && reached.insert(next) {
                        work.extend(function.successors(next).map(|to| (next, to)));
                    }
                }
                reached
            });
            let collectives = |own: &FxHashSet<Block>, other: &FxHashSet<Block>| -> Vec<(Op, Value)> {
                let insts = own
                    .difference(other)
                    .flat_map(|&block| &function.blocks[block].insts)
                    .map(|&value| &function[value]);
                insts.filter(|inst| matches!(inst.op, Op::Warp(_))).map(|inst| (inst.op, inst.args[0])).collect()
            };
            let theirs = collectives(&second, &first);
            collectives(&first, &second).iter().any(|collective| theirs.contains(collective))
        })
    }

    fn is_bare_return(&self, block: Block) -> bool {
        let data = &self.function.blocks[block];
        data.insts.is_empty() && matches!(data.terminator, Terminator::Return)
    }
}

/// Whether repeating this atomic, when it fails, leaves memory as it was.
fn polls_with(function: &Function, op: AtomicOp, inst: &Inst) -> bool {
    match op {
        AtomicOp::Load
        | AtomicOp::Exchange
        | AtomicOp::CompareExchange
        | AtomicOp::Integer(Binary::Or | Binary::And | Binary::MinS | Binary::MinU | Binary::MaxS | Binary::MaxU) => {
            true
        }
        AtomicOp::Integer(_) => function.as_constant(inst.args[2]) == Some(0),
        _ => false,
    }
}

/// A counter whose old value serves nothing else may be a lock or a semaphore.
fn is_only_compared(function: &Function, old: Value, blocks: &[Block]) -> bool {
    let mut uses = function.insts(blocks).filter(|(.., inst)| inst.args.contains(&old)).peekable();
    uses.peek().is_some() && uses.all(|(.., inst)| matches!(inst.op, Op::Compare(_)))
}

/// A compare-and-swap that expects this waits for the cleared bits, whatever else it last saw.
fn is_masked(function: &Function, expected: Value) -> bool {
    let inst = &function[expected];
    inst.op == Op::Binary(Binary::And) && function.as_constant(inst.args[1]).is_some()
}

fn is_global_write(inst: &Inst) -> bool {
    matches!(inst.op.exchange(), Some((op, Space::Global)) if op != AtomicOp::Load)
}
