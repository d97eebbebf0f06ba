//! Turns a shuffle into a constant flip of the lane's number, which a GPU does in a move or two, if that is the same
//! for all the lanes whose result matters. The usual reduction with `shfl.down` is such, as only lane 0 keeps its sum.

use super::WARP;
use crate::analysis::value_in_item;
use crate::ir::*;
use cranelift_entity::SecondaryMap;

const ALL: u32 = u32::MAX;

/// Rows must be warps.
pub fn flip_where_possible(function: &mut Function, rows: u32) {
    let is_shuffle = |inst: &Inst| inst.op == Op::Warp(Warp::Shuffle);
    let is_downward =
        |lane: Value| function[lane].op == Op::Select && matches!(value_in_item(function, lane, &[0]), Some(1..));
    if !function.mentions(|inst| is_shuffle(inst) && is_downward(inst.args[2])) {
        return;
    }
    let cfg = Cfg::new(function);
    let wanted = wanted_lanes(function, &cfg, &present_lanes(function, &cfg, rows));
    Builder::edit(function, |b| {
        rewrite(b, &cfg.order, |value, inst| {
            if !is_shuffle(inst) {
                return None;
            }
            let flip = |lane: u64| Some(value_in_item(&b.function(), inst.args[2], &[lane])? ^ lane);
            let mut flips = lanes(wanted[value]).map(flip);
            let first = flips.next()?.filter(|&first| flips.all(|other| other == Some(first)))?;
            // One lane alone is best read by its number.
            b.val(inst.args[2])
                .as_constant()
                .is_none()
                .then(|| b.shuffle(b.val(inst.args[0]), b.val(inst.args[1]), b.input(Input::LocalId(0)) ^ first))
        });
    });
}

fn lanes(set: u32) -> impl Iterator<Item = u64> {
    (0..WARP.into()).filter(move |lane| set >> lane & 1 != 0)
}

/// The lanes that may run each block, going by tests for equality on the way to it.
fn present_lanes(function: &Function, cfg: &Cfg, rows: u32) -> SecondaryMap<Block, u32> {
    let mut present = SecondaryMap::with_default(ALL);
    for &block in &cfg.order[1..] {
        present[block] = cfg.dominators().parent(block).map_or(ALL, |parent| present[parent]);
        if let [from] = *cfg.predecessors(block)
            && let Terminator::Branch(condition, [taken, _]) = &function.blocks[from].terminator
            && function[*condition].op == Op::Compare(if taken.to == block { Compare::Eq } else { Compare::Ne })
            && value_in_item(function, *condition, &[0, 0]).is_some()
        {
            let stays_out = |lane: u64, row: u32| {
                value_in_item(function, *condition, &[lane, row.into()]) == Some((taken.to != block).into())
            };
            let absent = lanes(ALL).filter(|&lane| (0..rows).all(|row| stays_out(lane, row)));
            present[block] &= !absent.fold(0, |set, lane| set | 1 << lane);
        }
    }
    present
}

/// For each value, the lanes in which it can have an effect.
fn wanted_lanes(function: &Function, cfg: &Cfg, present: &SecondaryMap<Block, u32>) -> SecondaryMap<Value, u32> {
    let (mut wanted, mut changed) = (SecondaryMap::<Value, u32>::new(), true);
    let mut totals = SecondaryMap::<Block, u32>::new();
    while std::mem::take(&mut changed) {
        for &block in cfg.order.iter().rev() {
            let data = &function.blocks[block];
            data.terminator.condition().into_iter().for_each(|condition| wanted[condition] |= present[block]);
            for edge in data.terminator.edges() {
                for (&parameter, &arg) in function.blocks[edge.to].parameters.iter().zip(&edge.args) {
                    wanted[arg] |= wanted[parameter] & present[block];
                }
            }

            for &value in data.insts.iter().rev() {
                let (inst, own) = (&function[value], wanted[value]);
                for (index, &arg) in inst.args.iter().enumerate() {
                    wanted[arg] |= match inst.op {
                        Op::Warp(Warp::Shuffle) if index == 1 && own == ALL => ALL,
                        Op::Warp(Warp::Shuffle) if index == 1 => lanes(own).fold(0, |set, lane| {
                            set | value_in_item(function, inst.args[2], &[lane]).map_or(ALL, |from| 1 << (from % 32))
                        }),
                        // A load can fault, even where nobody looks at its result.
                        op if op.has_effect() || op.space().is_some() => present[block],
                        _ => own,
                    };
                }
            }
            let total = data.parameters.iter().map(|&parameter| wanted[parameter].count_ones()).sum();
            changed |= cfg.is_loop_header(block) && std::mem::replace(&mut totals[block], total) != total;
        }
    }
    wanted
}
