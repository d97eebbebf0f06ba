//! Gives each strided value a uniform base: a second copy of its instructions, for lane zero.
//!
//! PTX has no promise that an index does not wrap, so where alignment does not rule that out, the base comes with a
//! uniform condition that says whether the stride holds in this row.

use crate::analysis::{Among, Lanes, Shape};
use crate::ir::*;
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

pub struct Bases {
    row: u32,
    pub shapes: SecondaryMap<Value, Shape>,
    bases: SecondaryMap<Value, Option<Value>>,
    /// For an inexact value, whether its stride holds in this row.
    conditions: SecondaryMap<Value, Option<Value>>,
}

/// Spells each value that is the same along a row without the lane's number, so that a back end sees it too.
pub fn reveal_uniform_values(function: &mut Function, row: u32) {
    let cfg = Cfg::new(function);
    Bases::add(function, &cfg, Lanes::analyse(function, &cfg, Among::Row(row)), row);
    super::simplify::remove_unused(function, &cfg);
}

impl Bases {
    /// Leaves control flow as it is. Unused bases are for `simplify` to remove.
    pub fn add(function: &mut Function, cfg: &Cfg, shapes: SecondaryMap<Value, Shape>, row: u32) -> Self {
        let mut bases = Self { row, shapes, bases: SecondaryMap::new(), conditions: SecondaryMap::new() };
        let added = bases.add_parameters(function, cfg);
        Builder::edit(function, |b| {
            rewrite(b, &cfg.order, |value, inst| bases.copy(b, value, inst));
            for &block in &cfg.order {
                let mut terminator = std::mem::take(&mut b.function_mut().blocks[block].terminator);
                for edge in terminator.edges_mut() {
                    for &(index, is_condition) in &added[edge.to] {
                        let arg = edge.args[index];
                        edge.args.push(if is_condition { bases.condition(b, arg) } else { bases.base(b, arg) }.id);
                    }
                }
                b.function_mut().blocks[block].terminator = terminator;
            }
        });
        bases
    }

    /// Whether a value differs along a row. Bases, which the analysis has not seen, do not.
    pub fn varies(&self, value: Value) -> bool {
        self.shapes[value] == Shape::Varying || self.shapes[value].stride().is_some()
    }

    /// Gives, for each block, which parameter each new one belongs to, and whether it is its condition.
    fn add_parameters(&mut self, function: &mut Function, cfg: &Cfg) -> SecondaryMap<Block, Vec<(usize, bool)>> {
        let mut added = SecondaryMap::<Block, Vec<_>>::new();
        for &block in &cfg.order {
            for (index, parameter) in function.blocks[block].parameters.clone().into_iter().enumerate() {
                if self.shapes[parameter].stride().is_some() {
                    self.bases[parameter] = Some(function.add_parameter(block, function[parameter].ty));
                    added[block].push((index, false));
                }
                if self.shapes[parameter].is_inexact() {
                    self.conditions[parameter] = Some(function.add_parameter(block, Type::Bool));
                    added[block].push((index, true));
                }
            }
        }
        added
    }

    pub fn base<'b>(&self, b: &'b Builder, value: Value) -> Val<'b> {
        let own = b.val(self.bases[value].unwrap_or(value));
        if own.op() == Op::Input(Input::LocalId(0)) && self.shapes[value].stride().is_some() {
            own.like(0)
        } else {
            own
        }
    }

    pub fn condition<'b>(&self, b: &'b Builder, value: Value) -> Val<'b> {
        self.conditions[value].map_or(b.bool(true), |condition| b.val(condition))
    }

    /// Adds the base of an instruction. One that is uniform is replaced by it, which shows the back end that it is.
    fn copy<'b>(&mut self, b: &'b Builder, value: Value, inst: &Inst) -> Option<Val<'b>> {
        let shape = self.shapes[value];
        let is_arithmetic = matches!(inst.op, Op::Binary(_) | Op::Unary(_) | Op::Compare(_) | Op::Select | Op::Escaped);
        if !is_arithmetic || shape == Shape::Varying || inst.args.iter().all(|&arg| self.shapes[arg].is_uniform()) {
            return None;
        }
        if matches!(shape, Shape::Strided { stride: 1, zeros: 32.., .. }) && inst.ty == Type::B32 {
            self.bases[value] = Some(b.u32(0).id);
            return Some(b.input(Input::LocalId(0)));
        }
        let args: SmallVec<[_; 4]> = inst.args.iter().map(|&arg| self.base(b, arg)).collect();
        let base = b.op(inst.op, inst.ty, &args);
        if shape.is_uniform() {
            return Some(base);
        }
        self.bases[value] = Some(base.id);
        if shape.is_inexact() {
            let holds = match (inst.op, self.shapes[inst.args[0]].stride()) {
                (Op::Unary(extension), Some(stride)) => {
                    self.stays_in_range(args[0], stride, extension == Unary::SignExtend)
                }
                _ => inst.args.iter().fold(b.bool(true), |all, &arg| all & self.condition(b, arg)),
            };
            self.conditions[value] = Some(holds.id);
        }
        None
    }

    /// Whether the last lane is as far from the first as the stride says, once both are extended.
    fn stays_in_range<'b>(&self, first: Val<'b>, stride: i64, signed: bool) -> Val<'b> {
        let (span, least) =
            (stride.unsigned_abs() * u64::from(self.row - 1), if signed { first.ty.sign_bit() } else { 0 });
        let at_most = if signed { Compare::LeS } else { Compare::LeU };
        if stride > 0 {
            first.compare(at_most, least.wrapping_sub(1 + span))
        } else {
            first.like(least + span).compare(at_most, first)
        }
    }
}
