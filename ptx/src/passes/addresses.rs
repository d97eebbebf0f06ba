//! Rebuilds addresses as a uniform base plus a 64-bit multiple of the lane, the one spelling that a loop vectoriser
//! reliably takes for consecutive. PTX's own spelling becomes a gather, ten times slower.
//!
//! The base of a strided value is a second copy of its instructions, for lane zero. PTX has no promise that an index
//! does not wrap, so where alignment does not rule that out, the copy comes with a uniform test, and the access with
//! a slow arm for the rare row in which it does.

use crate::Argument;
use crate::analysis::{Among, Lanes, Shape};
use crate::ir::*;
use Type::{B32, B64};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

pub fn rebuild(function: &mut Function, row: u32) {
    let cfg = Cfg::new(function);
    let shapes = Lanes::analyse(function, &cfg, Among::Row(row));
    let mut bases = Bases { row, shapes, bases: SecondaryMap::new(), conditions: SecondaryMap::new() };
    let added = bases.add_parameters(function, &cfg);
    let blocks_before = function.blocks.len();
    Builder::edit(function, |b| {
        let mut vector = None;
        rewrite(b, &cfg.order, |value, inst| match inst.op {
            Op::Load(Access { space: Space::Global | Space::Shared, .. })
            | Op::Store(Access { space: Space::Global | Space::Shared, .. }) => {
                let results = bases.access(b, inst)?;
                Some(vector.insert((value, results)).1.first().copied().unwrap_or(b.nothing()))
            }
            Op::Extract(index) => vector
                .as_ref()
                .filter(|(load, _)| *load == inst.args[0])
                .map(|(_, elements)| elements[usize::from(index)]),
            _ => bases.copy(b, value, inst),
        });
        // The arms of accesses have moved some terminators to new blocks.
        let blocks: Vec<_> = cfg.order.iter().copied().chain(b.function().blocks.keys().skip(blocks_before)).collect();
        for block in blocks {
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
}

struct Bases {
    row: u32,
    shapes: SecondaryMap<Value, Shape>,
    bases: SecondaryMap<Value, Option<Value>>,
    /// For an inexact value, whether its stride holds in this row.
    conditions: SecondaryMap<Value, Option<Value>>,
}

impl Bases {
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

    fn base<'b>(&self, b: &'b Builder, value: Value) -> Val<'b> {
        let own = b.val(self.bases[value].unwrap_or(value));
        if own.op() == Op::Input(Input::LocalId(0)) && self.shapes[value].stride().is_some() {
            own.like(0)
        } else {
            own
        }
    }

    fn condition<'b>(&self, b: &'b Builder, value: Value) -> Val<'b> {
        self.conditions[value].map_or(b.bool(true), |condition| b.val(condition))
    }

    /// Adds the base of an instruction. One that is uniform is replaced by it, which shows the back end that it is.
    fn copy<'b>(&mut self, b: &'b Builder, value: Value, inst: &Inst) -> Option<Val<'b>> {
        let shape = self.shapes[value];
        let is_arithmetic = matches!(inst.op, Op::Binary(_) | Op::Unary(_) | Op::Compare(_) | Op::Select);
        if !is_arithmetic || shape == Shape::Varying || inst.args.iter().all(|&arg| self.shapes[arg].is_uniform()) {
            return None;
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

    /// Gives the loaded elements, or nothing if the access is as good as it gets.
    fn access<'b>(&self, b: &'b Builder, inst: &Inst) -> Option<SmallVec<[Val<'b>; 4]>> {
        let at = |base: Val<'b>, offset: Val<'b>| -> SmallVec<[Val<'b>; 4]> {
            let mut args = b.vals(&inst.args);
            (args[0], args[1]) = (base, offset);
            let result = b.op(inst.op, inst.ty, &args);
            match inst.op {
                Op::Load(Access { count: 1, .. }) => [result][..].into(),
                Op::Load(Access { count, .. }) => {
                    (0..count).map(|index| b.op(Op::Extract(index), inst.ty, &[result])).collect()
                }
                _ => SmallVec::new(),
            }
        };
        let (address, whole) = (inst.args[0], b.val(inst.args[0]));
        let Some(stride) = self.shapes[address].stride() else {
            let (base, offset) =
                (whole.ty == B64 && self.shapes[address] == Shape::Varying).then(|| self.split(b, address, 4))?;
            return Some(at(base?, offset?));
        };
        // A valid shared address is small, so its base is too, though it may be negative.
        let consecutive = || at(self.base(b, address).extend(B64, true), b.input(Input::WideLocalId) * stride as u64);
        Some(b.choose_all(self.condition(b, address), consecutive, || {
            // The back end assumes that a signed index does not wrap, unless it cannot see one.
            let results = at(whole.like(0), whole ^ b.argument(Argument::Zero).resize(B64));
            // Keeps the two arms from being merged into one gather.
            b.effect(Op::Fence(Scope::Warp));
            results
        }))
    }

    /// Separates a sum into its uniform terms and the others.
    fn split<'b>(&self, b: &'b Builder, value: Value, depth: u32) -> (Option<Val<'b>>, Option<Val<'b>>) {
        let sum = b.val(value);
        if self.shapes[value].is_uniform() {
            return (Some(sum), None);
        }
        if depth == 0 || sum.op() != Op::Binary(Binary::Add) || sum.ty == B32 {
            return (None, Some(sum));
        }
        let [first, second] = [0, 1].map(|side| self.split(b, sum.arg(side).id, depth - 1));
        let add = |x: Option<Val<'b>>, y: Option<Val<'b>>| x.into_iter().chain(y).reduce(|x, y| x + y);
        (add(first.0, second.0), add(first.1, second.1))
    }
}
