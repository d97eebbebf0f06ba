//! Whether an equation picks out at most one of the threads that run in lock step, as `threadIdx.x == 0` often does.

use super::{Shape, residue, value_in_item};
use crate::ir::*;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

/// A work-group's bounds are above this only where its shape is not known.
const MOST_ITEMS: u64 = 8192;

/// Among which threads no other is picked.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lone {
    InLockStep,
    InBlock,
}

/// `shapes` are those among the block.
pub fn picks_lone_thread(function: &Function, shapes: &SecondaryMap<Value, Shape>, sides: [Value; 2]) -> Option<Lone> {
    let is_zero = function.as_constant(sides[1]) == Some(0);
    let mut parts = vec![sides[0]];
    while is_zero && parts.len() < 4 && function[parts[0]].op == Op::Binary(Binary::Or) {
        parts.splice(..1, function[parts[0]].args.iter().copied());
    }
    parts.into_iter().chain([sides[0]]).filter_map(|left| try_each_item(function, shapes, [left, sides[1]])).max()
}

fn try_each_item(function: &Function, shapes: &SecondaryMap<Value, Shape>, sides: [Value; 2]) -> Option<Lone> {
    let [length, rows] = [0, 1].map(|axis| {
        let bound = function.input_bounds.iter().find(|known| known.0 == Input::LocalId(axis));
        bound.map_or(MOST_ITEMS, |known| u64::from(known.1) + 1)
    });
    let ([left, right], mut seen) = (sides.map(|side| residue(function, side, 32)), FxHashSet::default());
    let (left, right) = (left?, right.filter(|_| length * rows <= MOST_ITEMS)?);
    let terms = left.terms.into_iter().chain(right.terms.iter().map(|&(value, factor)| (value, factor.wrapping_neg())));
    let (unknown, varying): (Vec<_>, Vec<_>) = terms.partition(|term| shapes[term.0].is_uniform());
    let mut in_block = Vec::new();
    for item in 0..length * rows {
        let id = [item % length, item / length];
        let difference =
            varying.iter().try_fold(left.constant.wrapping_sub(right.constant), |sum, &(value, factor)| {
                Some(sum.wrapping_add(value_in_item(function, value, &id)?.wrapping_mul(factor)))
            })? as u32;
        // A sub-group is up to 32 consecutive items, and a vector lies within a row.
        let may_hold = difference == 0 || !unknown.is_empty();
        if may_hold && !(seen.insert((true, item / 32, difference)) && seen.insert((false, id[1], difference))) {
            return None;
        }
        in_block.extend(may_hold.then_some(difference));
    }
    let is_alone = in_block.len() == FxHashSet::from_iter(&in_block).len();
    Some(if is_alone { Lone::InBlock } else { Lone::InLockStep })
}
