//! Chooses how a row does each load, store and atomic.

use super::cost::Heat;
use super::instructions::Vectoriser;
use super::row::{Vals, load_row, store_row};
use super::transfer::{Addresses, Transfer};

use crate::analysis::Shape;
use crate::ir::*;

/// The most elements from one lane's item to the next for which it pays to move whole vectors.
pub const LONGEST_PITCH: u32 = 8;

impl<'b> Vectoriser<'b> {
    /// Takes the uniform terms, the constant factors and the widening out of an address.
    fn addresses(&self, address: Value) -> Addresses<'b> {
        let b = self.b;

        let (mut index, mut base, mut scale) = (address, b.val(address).like(0), 1u64);
        if let Some(stride) = self.bases.shapes[address].stride().filter(|_| !self.bases.shapes[address].is_inexact()) {
            return Addresses::new(self.bases.base(b, address), self.rows.lane_numbers(), stride as u64);
        }
        for _ in 0..8 {
            let inst = b.function()[index].clone();
            let constant = inst.args.get(1).and_then(|&other| b.val(other).as_constant());
            match (inst.op, &inst.args[..], constant) {
                (Op::Binary(Binary::Add), &[inner, other] | &[other, inner], _) if self.is_scalar(other) => {
                    (index, base) = (inner, base + b.val(other) * scale);
                }
                (Op::Binary(Binary::Mul), &[inner, _], Some(factor)) => {
                    (index, scale) = (inner, scale.wrapping_mul(factor))
                }
                (Op::Binary(Binary::Shl), &[inner, _], Some(places)) => {
                    (index, scale) = (inner, scale.unbounded_shl(places as u32))
                }
                (Op::Unary(op @ (Unary::ZeroExtend | Unary::SignExtend)), &[inner], _) => {
                    let (index, shift) = self.uniform_terms(inner);
                    return Addresses { base, index, shift, signed: op == Unary::SignExtend, scale };
                }
                _ => break,
            }
        }
        Addresses::new(base, b.val(index), scale)
    }

    fn is_scalar(&self, value: Value) -> bool {
        self.bases.shapes[value].is_uniform() || self.b.val(value).as_constant().is_some()
    }

    /// What is left of a sum without its uniform terms, and those. In a loop, what is left seldom changes.
    fn uniform_terms(&self, mut sum: Value) -> (Val<'b>, Val<'b>) {
        let mut uniform = self.b.val(sum).like(0);
        for _ in 0..16 {
            let inst = self.b.function()[sum].clone();
            match (inst.op, &inst.args[..]) {
                (Op::Binary(Binary::Add), &[inner, other] | &[other, inner]) if self.is_scalar(other) => {
                    (sum, uniform) = (inner, uniform + self.b.val(other))
                }
                _ => break,
            }
        }
        (self.b.val(sum), uniform)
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
        let first = rows.lane(addresses.index, 0);
        let otherwise = || {
            if transfer.is_load() && heat == Heat::Hot {
                self.in_two_runs(transfer, addresses, step, || self.apart(transfer, addresses, heat))
            } else if !transfer.is_load() && access.count == 1 && follows_loop(addresses.index, 5) {
                self.rotated(transfer, addresses, step, rarely)
            } else {
                self.apart(transfer, addresses, heat)
            }
        };
        b.choose_all(
            transfer.is_consecutive(addresses, step, first, rows.lane_numbers()),
            || self.strided(transfer, addresses.of(first), transfer.size() as i64, heat),
            otherwise,
        )
    }

    /// An access whose lanes are expected to go to unrelated places.
    fn apart(&self, transfer: &Transfer<'b>, addresses: Addresses<'b>, heat: Heat) -> Vals<'b> {
        let gathers = self.target.has_masked_access(transfer.ty, false);
        let is_simple = transfer.is_load() && transfer.access.count == 1;
        if heat == Heat::Cold || (gathers && (is_simple || heat == Heat::Warm)) {
            return transfer.scattered(addresses);
        }
        let needs_no_mask = self.rows.all(transfer.mask) | u64::from(transfer.is_load());
        self.b.choose_all(needs_no_mask, || transfer.every_lane(addresses), || transfer.scattered(addresses))
    }

    /// An access to a whole row, in which each lane takes the place of the lane whose number differs by some bits.
    fn butterfly(&self, transfer: &Transfer<'b>, address: Value, heat: Heat) -> Option<Vals<'b>> {
        let (rows, addresses) =
            (self.rows, (self.bases.shapes[address] == Shape::Varying).then(|| self.addresses(address))?);
        let plain = (addresses.index.op() == Op::Binary(Binary::Xor)).then(|| addresses.index.arg(0).id)?;
        let (Shape::Strided { stride, zeros, exact: true }, bits) =
            (self.bases.shapes[plain], addresses.index.arg(1).as_constant()?)
        else {
            return None;
        };
        let step = addresses
            .step(transfer.size())
            .filter(|&step| step == stride as u64 && step.is_power_of_two() && bits.is_multiple_of(step))?;
        let span = step * u64::from(rows.width);
        (zeros >= span.ilog2() && span < addresses.index.ty.sign_bit()).then(|| {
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
        let longest = if transfer.is_load() { (2 * count).clamp(4, LONGEST_PITCH) } else { count };
        let pitch = u32::try_from(stride / bytes).ok();
        let Some(pitch) = pitch.filter(|pitch| stride % bytes == 0 && (count..=longest).contains(pitch)) else {
            return self.apart(transfer, Addresses::new(base, self.rows.lane_numbers(), stride as u64), heat);
        };
        // Without mask registers, a masked access is much slower than a plain one.
        let masks_are_free = self.target.has_masked_access(Type::B32, false) && pitch == 1;
        let is_full = self.rows.all(transfer.mask) & u64::from(heat != Heat::Cold && !masks_are_free);
        self.b.choose_all(is_full, || transfer.unmasked().spaced(base, pitch), || transfer.spaced(base, pitch))
    }

    /// A load of two runs of consecutive items, one that starts in the first lane and one that ends in the last.
    fn in_two_runs(
        &self,
        transfer: &Transfer<'b>,
        addresses: Addresses<'b>,
        step: u64,
        otherwise: impl FnOnce() -> Vals<'b>,
    ) -> Vals<'b> {
        let (rows, mask) = (self.rows, transfer.mask);
        let starts = addresses.index - rows.lane_numbers().resize(addresses.index.ty) * step;
        let [early, late] = [0, rows.width - 1].map(|lane| rows.lane(starts, lane));
        let blend = || {
            let [first, second] = [early, late]
                .map(|first| Transfer { mask: mask & starts.eq(first), ..transfer.clone() }.whole(addresses.of(first)));
            first.iter().zip(second).map(|(&first, second)| starts.eq(early).select(first, second)).collect()
        };
        let do_not_wrap =
            transfer.does_not_wrap(addresses, step, early) & transfer.does_not_wrap(addresses, step, late);
        self.b.choose_all(rows.all(starts.eq(early) | starts.eq(late) | !mask) & do_not_wrap, blend, otherwise)
    }

    /// A store to one whole row that starts in some lane and wraps round to the lane before it, as it does once a
    /// loop has stepped some lanes by one row more than the others.
    fn rotated(
        &self,
        transfer: &Transfer<'b>,
        addresses: Addresses<'b>,
        step: u64,
        otherwise: impl FnOnce() -> Vals<'b>,
    ) -> Vals<'b> {
        let (b, rows, width, ty) = (self.b, self.rows, u64::from(self.rows.width), transfer.ty);
        let leading = rows.lane(addresses.index, 0);
        let turn =
            rows.reduce(Binary::MaxS, b.bool(true), (leading - addresses.index).resize(Type::B32)) / step % width;
        let first = leading - turn.resize(leading.ty) * step;
        let rotate = |row: Val<'b>, by: Val<'b>| {
            [0, rows.width]
                .into_iter()
                .for_each(|lane| store_row(Space::Local, self.temporary(0, b.u32(lane), ty), row));
            load_row(Space::Local, ty, self.temporary(0, by, ty))
        };
        let whole_row = || {
            let values = transfer.values.iter().map(|&value| rotate(value, turn.like(width) - turn)).collect();
            Transfer { mask: b.bool(true), values, ..*transfer }.whole(addresses.of(first))
        };
        let is_rotated = transfer.is_consecutive(addresses, step, first, (rows.lane_numbers() + turn) % width);
        b.choose_all(rows.all(transfer.mask) & is_rotated, whole_row, otherwise)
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
