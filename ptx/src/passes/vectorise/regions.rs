//! Cuts a row's code at its barriers, and runs each stretch for every row before the next.
//!
//! All rows reach the same barrier, so the last one says which stretch comes next. What a row needs across a barrier
//! waits in local memory.

use super::row::{load_row, store_row};
use crate::Argument;
use crate::analysis::Vectors;
use crate::ir::*;
use crate::passes::simplify::simplify;
use crate::passes::variables::{copy_blocks, demote, promote};
use Type::{B32, Bool};
use cranelift_entity::{EntityRef, SecondaryMap};
use std::collections::{BTreeMap, BTreeSet};

/// Code that can follow several barriers is copied for each.
const MOST_GROWTH: usize = 6;

pub fn is_barrier(inst: &Inst) -> bool {
    matches!(inst.op, Op::GroupBarrier | Op::GroupSum | Op::GroupAny)
}

/// Where a row keeps a variable.
#[derive(Clone, Copy)]
struct Spill {
    offset: u64,
    ty: Type,
    is_vector: bool,
}

impl Spill {
    fn bytes(self, width: u32) -> u64 {
        u64::from(self.ty.bytes() * if self.is_vector { width } else { 1 })
    }

    fn address(self, row: Val) -> Val {
        let width = row.b.function().width;
        row * self.bytes(width) + self.offset
    }

    fn save(self, row: Val, var: Var) {
        let value = row.b.get(var).extend(self.ty, true);
        if self.is_vector {
            store_row(Space::Local, self.address(row), value)
        } else {
            row.b.store(Space::Local, self.address(row), value)
        }
    }

    fn restore(self, row: Val, var: Var) {
        let (b, address) = (row.b, self.address(row));
        let value = if self.is_vector {
            load_row(Space::Local, self.ty, address)
        } else {
            b.load(Space::Local, self.ty, address)
        };
        let is_bool = b.function().vars[var] == Bool;
        b.set(var, if is_bool { value.is_negative() } else { value });
    }
}

/// With `joins_blocks`, each row is run for [several blocks](Argument::BlocksPerGroup) before the next. Returns false
/// if the code would grow too much.
pub fn loop_over_rows(function: &mut Function, rows: u32, joins_blocks: bool) -> bool {
    // These belong to the block, not to a row.
    let [row, column, sum, total, next] = [(); 5].map(|()| function.vars.push(B32));
    let starts = cut(function, sum, total);
    read_from_variable(function, Input::LocalId(1), row);
    if joins_blocks {
        read_from_variable(function, Input::GroupId(0), column);
    }
    demote(function);
    let cfg = Cfg::new(function);
    let vectors = Vectors::new(function, &cfg);
    let live = live_variables(function, &cfg, &starts[1..], next);
    let mut spills = BTreeMap::new();
    for &var in live.values().flatten() {
        spills.entry(var).or_insert_with(|| {
            let (offset, ty) = (function.local_bytes.next_multiple_of(64), function.vars[var]);
            let spill = Spill { offset, ty: if ty == Bool { B32 } else { ty }, is_vector: vectors.vars[var] };
            function.local_bytes = offset + spill.bytes(function.width) * u64::from(rows);
            spill
        });
    }

    let mut numbers = SecondaryMap::<Block, Option<usize>>::new();
    starts.iter().enumerate().for_each(|(number, &start)| numbers[start] = Some(number));
    let mut budget = MOST_GROWTH * function.insts(&cfg.order).count() + 4096;
    let heads: Vec<Block> = (0..=starts.len()).map(|_| function.add_block()).collect();
    let mut marks = vec![false; function.blocks.len()];
    for (&start, &head) in starts.iter().zip(&heads) {
        let blocks =
            flood(&mut marks, [start], |block| function.successors(block).filter(|&next| numbers[next].is_none()));
        blocks.iter().for_each(|block| marks[block.index()] = false);
        let Some(left) = budget.checked_sub(function.insts(&blocks).count()) else { return false };
        budget = left;
        let used = |wanted: fn(Op) -> Option<Var>| {
            function.insts(&blocks).filter_map(|(.., inst)| wanted(inst.op)).collect::<BTreeSet<_>>()
        };
        let written = used(|op| if let Op::Set(var) = op { Some(var) } else { None });
        let read = used(|op| if let Op::Get(var) = op { Some(var) } else { None });
        // Each way out: the block, and the number of the stretch that follows.
        let exits: Vec<(Block, usize)> = blocks
            .iter()
            .filter_map(|&block| match function.successors(block).next() {
                Some(next) => Some((block, numbers[next]?)),
                None => Some((block, starts.len())),
            })
            .collect();
        let copies = copy_blocks(function, &blocks, |_, var| var);

        Builder::edit(function, |b| {
            let (each_row, each_block, row_done) = (b.add_block(), b.add_block(), b.add_block());
            b.switch_to(head);
            b.set(total, b.get(sum));
            [sum, row].into_iter().for_each(|var| b.set(var, b.u32(0)));
            let count = b.argument(Argument::BlocksPerGroup);
            let first = b.input(Input::GroupId(0)) * count;
            b.enter(each_row);
            b.set(column, first);
            b.enter(each_block);
            live[start]
                .iter()
                .filter(|var| read.contains(var) || written.contains(var))
                .for_each(|var| spills[var].restore(b.get(row), *var));
            b.jump(copies[&start]);

            let mut followers: Vec<usize> = exits.iter().map(|&(_, number)| number).collect();
            followers.sort_unstable();
            followers.dedup();
            for &(block, number) in &exits {
                b.switch_to(copies[&block]);
                let needed = starts.get(number).into_iter().flat_map(|&start| &live[start]);
                needed.filter(|var| written.contains(var)).for_each(|var| spills[var].save(b.get(row), *var));
                b.set(next, b.u32(followers.partition_point(|&other| other < number) as u32));
                b.jump(row_done);
            }
            b.switch_to(row_done);
            b.set(column, b.get(column) + 1);
            let end = (first + count).min_u(b.argument(Argument::GridSize(0)));
            b.jump_if(b.get(column).lt_u(end) & u64::from(joins_blocks), each_block);
            b.set(row, b.get(row) + 1);
            b.jump_if(b.get(row).lt_u(u64::from(rows)) & u64::from(rows > 1), each_row);
            b.dispatch(b.get(next), &followers.iter().map(|&number| heads[number]).collect::<Vec<_>>());
        });
    }
    function.blocks[Function::ENTRY] =
        BlockData { terminator: Terminator::Jump(heads[0].into()), ..BlockData::default() };
    promote(function);
    simplify(function);
    true
}

/// Ends a block at each barrier, and gives the blocks at which stretches start.
fn cut(function: &mut Function, sum: Var, total: Var) -> Vec<Block> {
    let (cfg, mut starts) = (Cfg::new(function), vec![Function::ENTRY]);
    Builder::edit(function, |b| {
        rewrite(b, &cfg.order, |_, inst| {
            is_barrier(inst).then(|| {
                inst.args.iter().for_each(|&value| b.set(sum, b.get(sum) + b.val(value)));
                starts.push(b.add_block());
                b.enter(starts[starts.len() - 1]);
                b.get(total)
            })
        });
    });
    if starts.len() > 1 {
        super::recompute::recompute_where_used(function);
    }
    starts
}

/// It is read afresh in each block, so that it is never saved.
fn read_from_variable(function: &mut Function, input: Input, var: Var) {
    let old = function.input(input, B32);
    for block in Cfg::new(function).order {
        let (own, mut data) = (function.add_value(Op::Get(var), B32, &[]), std::mem::take(&mut function.blocks[block]));
        let replace = |value: &mut Value| *value = if *value == old { own } else { *value };
        data.insts.iter().for_each(|&value| function.values[value].args.iter_mut().for_each(replace));
        data.terminator.for_each_use(replace);
        data.insts.insert(0, own);
        function.blocks[block] = data;
    }
}

/// For each of `starts`, the variables after `last_of_block` that may be read there before they are written.
fn live_variables(
    function: &Function,
    cfg: &Cfg,
    starts: &[Block],
    last_of_block: Var,
) -> SecondaryMap<Block, Vec<Var>> {
    let mut live = SecondaryMap::<Block, Vec<Var>>::new();
    let [mut readers, mut writers] = [(); 2].map(|()| SecondaryMap::<Var, Vec<Block>>::new());
    for (block, _, inst) in function.insts(&cfg.order).filter(|_| !starts.is_empty()) {
        match inst.op {
            Op::Get(var) if var > last_of_block && writers[var].last() != Some(&block) => readers[var].push(block),
            Op::Set(var) => writers[var].push(block),
            _ => {}
        }
    }
    let (mut marks, mut is_start) = (vec![false; function.blocks.len()], SecondaryMap::<Block, bool>::new());
    starts.iter().for_each(|&start| is_start[start] = true);
    for (var, readers) in readers.iter() {
        let earlier = |block| cfg.predecessors(block).iter().copied().filter(|from| !writers[var].contains(from));
        for block in flood(&mut marks, readers.iter().copied(), earlier) {
            marks[block.index()] = false;
            live[block].extend(is_start[block].then_some(var));
        }
    }
    live
}
