//! Chooses how a row does each load, store and atomic.

use super::cost::Heat;
use super::instructions::Vectoriser;
use super::row::Vals;
use super::transfer::{Addresses, Transfer};
use crate::analysis::Shape;
use crate::ir::*;

/// The most elements from one lane's item to the next for which it pays to move whole vectors.
pub const LONGEST_PITCH: u32 = 8;

impl<'b> Vectoriser<'b> {
    /// Takes the uniform terms, the constant factors and the widening out of an address.
    fn addresses(&self, address: Value) -> Addresses<'b> {
        let b = self.b;
        if let Some(stride) = self.bases.shapes[address].stride().filter(|_| !self.bases.shapes[address].is_inexact()) {
            return Addresses::new(self.bases.base(b, address), self.rows.lane_numbers(), stride as u64);
        }
        let (index, scale, base) = self.linear_parts(address);
        match index.op() {
            Op::Unary(widening @ (Unary::ZeroExtend | Unary::SignExtend | Unary::WidenOffset)) => {
                let (index, factor, shift) = self.linear_parts(index.arg(0).id);
                Addresses { base, index, factor, shift, widening, scale }
            }
            _ => Addresses::new(base, index, scale),
        }
    }

    fn is_scalar(&self, value: Value) -> bool {
        self.bases.shapes[value].is_uniform() || self.b.val(value).as_constant().is_some()
    }

    /// A value as a vector, times a constant, plus a scalar. In a loop, the vector seldom changes.
    fn linear_parts(&self, mut value: Value) -> (Val<'b>, u64, Val<'b>) {
        let b = self.b;
        let (mut factor, mut sum) = (1u64, b.val(value).like(0));
        for _ in 0..24 {
            let inst = b.function()[value].clone();
            let constant = inst.args.get(1).and_then(|&other| b.val(other).as_constant());
            match (inst.op, &inst.args[..], constant) {
                (Op::Binary(Binary::Add), &[inner, other] | &[other, inner], _) if self.is_scalar(other) => {
                    (value, sum) = (inner, sum + b.val(other) * factor);
                }
                (Op::Binary(Binary::Mul), &[inner, _], Some(more)) => {
                    (value, factor) = (inner, factor.wrapping_mul(more))
                }
                (Op::Binary(Binary::Shl), &[inner, _], Some(places)) => {
                    (value, factor) = (inner, factor.unbounded_shl(places as u32))
                }
                _ => break,
            }
        }
        (b.val(value), factor, sum)
    }

    fn each_lane(&self, mask: Val<'b>, inst: &Inst, run: impl FnOnce(Val<'b>, &[Val<'b>]) -> Vals<'b>) -> Vals<'b> {
        let addresses = self.addresses(inst.args[0]);
        let inputs: Vals = [addresses.index].into_iter().chain(self.b.vals(&inst.args[2..])).collect();
        self.one_by_one(mask, &inputs, |own| run(addresses.of(own[0]), &own[1..]))
    }

    /// The instruction for one lane.
    fn single(&self, inst: &Inst, address: Val<'b>, operands: &[Val<'b>]) -> Vals<'b> {
        self.b.results(inst.op, inst.ty, &[&[address, address.like(0)], operands].concat())
    }

    pub(super) fn access(&self, mask: Val<'b>, access: Access, inst: &Inst, heat: Heat) -> Vals<'b> {
        let (b, rows, address) = (self.b, self.rows, inst.args[0]);
        if access.volatile {
            return self.each_lane(mask, inst, |address, values| self.single(inst, address, values));
        }
        let ty = b.function().element_type(inst);
        let transfer = &Transfer { rows, mask, access, ty, values: b.vals(&inst.args[2..]) };
        if let Some(results) = self.butterfly(transfer, address, heat) {
            return results;
        }
        let addresses = self.addresses(address);
        let rarely = || transfer.scattered(addresses);
        if let Some(stride) = self.bases.shapes[address].stride() {
            let usually = || self.strided(transfer, self.bases.base(b, address), stride, heat);
            return b.choose_all(self.bases.condition(b, address), usually, rarely);
        }
        // Indices that are clamped, or divided and put together again, still tend to be consecutive.
        let may_be_consecutive = heat != Heat::Cold && self.bases.varies(address) && is_computed(addresses.index, 5);
        let Some(step) = addresses.step(transfer.size()).filter(|_| may_be_consecutive) else {
            return self.apart(transfer, addresses, heat);
        };
        // Where each lane's run of consecutive items would start.
        let starts = addresses.index - rows.lane_numbers().resize(addresses.index.ty) * step;
        let [early, late] = [0, rows.width - 1].map(|lane| rows.lane(starts, lane));
        let is_whole = |first| transfer.does_not_wrap(addresses, step, first);
        // Without the mask, the tests of an index that a loop only moves along are the same in every round.
        let idle = !mask & u64::from(!follows_loop(addresses.index, 5));
        let is_early = starts.eq(early);
        let one_run = || self.strided(transfer, addresses.of(early), transfer.size() as i64, heat);
        // As when a loop has stepped some lanes once more than the others, or at the end of a line of an image.
        let two_runs = || {
            let [first, second] = [(early, is_early), (late, !is_early)]
                .map(|(start, lanes)| Transfer { mask: mask & lanes, ..transfer.clone() }.whole(addresses.of(start)));
            first.iter().zip(second).map(|(&first, second)| is_early.select(first, second)).collect()
        };
        let has_two_runs = || rows.all(is_early | starts.eq(late) | idle) & is_whole(early) & is_whole(late);
        let unless_rotated = || b.choose_all(has_two_runs(), two_runs, || self.apart(transfer, addresses, heat));
        let otherwise = || self.rotated(transfer, addresses, step, starts, unless_rotated);
        b.choose_all(rows.all(is_early | idle) & is_whole(early), one_run, otherwise)
    }

    /// An access to a whole row that starts in some lane and wraps round to the lane before it. An unrolled loop makes
    /// those when the first lanes have one round more to go. Two masked accesses would stall the next load.
    fn rotated(
        &self,
        transfer: &Transfer<'b>,
        addresses: Addresses<'b>,
        step: u64,
        starts: Val<'b>,
        otherwise: impl FnOnce() -> Vals<'b>,
    ) -> Vals<'b> {
        let (rows, lanes) = (self.rows, self.rows.lane_numbers());
        if transfer.size() != 4
            || transfer.ty != Type::B32
            || !self.target.picks_lanes(rows.width)
            || !follows_loop(addresses.index, 5)
        {
            return otherwise();
        }
        let late = rows.lane(starts, rows.width - 1);
        let turn = rows.reduce(Binary::Add, self.b.bool(true), starts.ne(late).resize(Type::B32));
        let first = late + turn.resize(late.ty) * step;
        let expected = lanes.lt_u(turn).select(late + u64::from(rows.width) * step, late);
        let whole_row = || {
            let values = transfer.values.iter().map(|&value| rows.pick(value, lanes + turn)).collect();
            let loaded = Transfer { values, ..transfer.unmasked() }.whole(addresses.of(first));
            loaded.into_iter().map(|value| rows.pick(value, lanes - turn)).collect()
        };
        let is_rotated = rows.all(starts.eq(expected)) & transfer.does_not_wrap(addresses, step, first);
        self.b.choose_all(is_rotated & rows.all(transfer.mask), whole_row, otherwise)
    }

    /// An access whose lanes are expected to go to unrelated places.
    fn apart(&self, transfer: &Transfer<'b>, addresses: Addresses<'b>, heat: Heat) -> Vals<'b> {
        let gathers = self.target.has_masked_access(transfer.ty, false);

        if heat == Heat::Cold || (gathers && (transfer.is_load() || heat == Heat::Warm)) {
            return transfer.scattered(addresses);
        }
        let needs_no_mask = self.rows.all(transfer.mask) | u64::from(transfer.is_load());
        self.b.choose_all(needs_no_mask, || transfer.every_lane(addresses), || transfer.scattered(addresses))
    }

    /// An access to a whole row, in which each lane takes the place of the lane whose number differs by some bits.
    fn butterfly(&self, transfer: &Transfer<'b>, address: Value, heat: Heat) -> Option<Vals<'b>> {
        let (rows, addresses) =
            (self.rows, (self.bases.shapes[address] == Shape::Varying).then(|| self.addresses(address))?);
        let plain = (addresses.index.op() == Op::Binary(Binary::Xor) && addresses.factor.is_power_of_two())
            .then(|| addresses.index.arg(0).id)?;
        let (Shape::Strided { stride, zeros, exact: true }, bits) =
            (self.bases.shapes[plain], addresses.index.arg(1).as_constant()?)
        else {
            return None;
        };
        let step = addresses
            .step(transfer.size())
            .filter(|&step| step == stride as u64 && step.is_power_of_two() && bits.is_multiple_of(step))?;
        let span = step * u64::from(rows.width);
        let cannot_wrap = addresses.widening == Unary::WidenOffset || addresses.shift.as_constant() == Some(0);
        (zeros >= span.ilog2() && span < addresses.index.ty.sign_bit() && cannot_wrap).then(|| {
            let swap = |value: Val<'b>| rows.permute(&[value], |lane| lane ^ (bits % span / step) as u32);
            let swapped = Transfer {
                mask: swap(transfer.mask),
                values: transfer.values.iter().copied().map(swap).collect(),
                ..*transfer
            };
            let first = self.bases.base(self.b, plain) ^ (bits & !(span - 1));
            self.strided(&swapped, addresses.of(first), transfer.size() as i64, heat).into_iter().map(swap).collect()
        })
    }

    /// An access at a base plus a stride for each lane.
    fn strided(&self, transfer: &Transfer<'b>, base: Val<'b>, stride: i64, heat: Heat) -> Vals<'b> {
        let (bytes, count) = (i64::from(transfer.ty.bytes()), u32::from(transfer.access.count));
        // Without mask registers, a masked access is much slower than a plain one.
        let has_masks = self.target.has_masked_access(Type::B32, false);
        let longest = if transfer.is_load() || has_masks { (2 * count).clamp(4, LONGEST_PITCH) } else { count };
        let pitch = u32::try_from(stride / bytes).ok();
        let Some(pitch) = pitch.filter(|pitch| stride % bytes == 0 && (count..=longest).contains(pitch)) else {
            return self.apart(transfer, Addresses::new(base, self.rows.lane_numbers(), stride as u64), heat);
        };

        let is_full = self.rows.all(transfer.mask) & u64::from(heat != Heat::Cold && (pitch > 1 || !has_masks));
        self.b.choose_all(is_full, || transfer.unmasked().spaced(base, pitch), || transfer.spaced(base, pitch))
    }

    pub(super) fn atomic(&self, mask: Val<'b>, atomic: Atomic, inst: &Inst, is_used: bool, heat: Heat) -> Vals<'b> {
        let b = self.b;
        let single = |address: Val<'b>, operands: &[Val<'b>]| {
            let mut old = if atomic.space == Space::Shared {
                unshared(atomic.op, address, operands)
            } else {
                self.single(inst, address, operands)
            };
            old.truncate(is_used.into());
            old
        };
        match atomic.op {
            AtomicOp::Integer(op) if !is_used && !self.bases.varies(inst.args[0]) => {
                single(b.val(inst.args[0]), &[self.rows.reduce(op, mask, b.val(inst.args[2]))])
            }
            _ if atomic.space == Space::Shared && heat == Heat::Hot => b.choose_all(
                self.rows.all(mask),
                || self.each_lane(b.bool(true), inst, single),
                || self.each_lane(mask, inst, single),
            ),
            _ => self.each_lane(mask, inst, single),
        }
    }
}

/// What an instruction on one thread comes to, given that nothing else runs in the block.
pub fn unshare<'b>(b: &'b Builder, inst: &Inst) -> Option<Vals<'b>> {
    match inst.op {
        Op::Atomic(Atomic { op, space: Space::Shared, .. }) => {
            Some(unshared(op, b.val(inst.args[0]), &b.vals(&inst.args[2..])))
        }
        Op::Fence(Scope::Warp | Scope::Block) | Op::Warp(Warp::Sync) => Some(Vals::new()),
        _ => None,
    }
}

fn unshared<'b>(op: AtomicOp, address: Val<'b>, operands: &[Val<'b>]) -> Vals<'b> {
    let old = address.b.load(Space::Shared, operands[0].ty, address);
    address.b.store(
        Space::Shared,
        address,
        match op {
            AtomicOp::Integer(op) => old.binary(op, operands[0]),
            AtomicOp::FloatAdd => old.fadd(operands[0]),
            AtomicOp::CompareExchange => old.unless(old.eq(operands[0]), operands[1]),
            _ => operands[0],
        },
    );
    [old][..].into()
}

/// Whether an index comes from the lane's number by the kind of arithmetic that keeps neighbours together.
fn is_computed(index: Val, depth: u32) -> bool {
    use Binary::*;
    let count = match index.op() {
        Op::Input(Input::LocalId(0)) => return true,
        _ if depth == 0 => 0,
        Op::Get(_) | Op::Binary(MinS | MinU | MaxS | MaxU | RemS | RemU | Sub) => return true,
        Op::Binary(Add | And | Or) => 2,
        Op::Select => 3,
        Op::Unary(_) | Op::Binary(Shl | Mul) => 1,
        _ => 0,
    };
    (0..count).any(|arg| is_computed(index.arg(arg), depth - 1))
}

/// Whether an index is made of what an earlier loop or branch left behind.
fn follows_loop(index: Val, depth: u32) -> bool {
    match index.op() {
        Op::Get(_) => true,
        Op::Binary(Binary::Add | Binary::Shl | Binary::Mul) | Op::Unary(_) => {
            depth > 0 && follows_loop(index.arg(0), depth - 1)
        }
        _ => false,
    }
}
