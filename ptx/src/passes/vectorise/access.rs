//! Loads, stores and atomics for a row. SPIR-V has neither masked accesses nor gathers, so a strided access is one
//! vector access where that is safe, and anything else goes lane by lane.

use super::row::{Vals, Vectoriser, load_row, store_row};
use crate::Argument;
use crate::ir::*;

/// Memory is mapped in pieces at least this large.
const PAGE: u64 = 4096;

/// An address as a few scalar operations on one vector, which are cheaper after the lanes have been taken apart.
struct Scattered<'b> {
    index: Val<'b>,
    /// From the inside out.
    steps: Vec<(Op, Type, Option<Val<'b>>)>,
}

impl<'b> Scattered<'b> {
    /// The bytes from one index to the next, if that is a constant.
    fn scale(&self) -> Option<u64> {
        self.steps.iter().try_fold(1u64, |scale, &(op, _, other)| match op {
            Op::Binary(Binary::Mul) => scale.checked_mul(other?.as_constant()?),
            Op::Binary(Binary::Shl) => scale.checked_mul(1u64.checked_shl(other?.as_constant()? as u32)?),
            _ => Some(scale),
        })
    }

    fn address(&self, index: Val<'b>) -> Val<'b> {
        self.steps.iter().fold(index, |value, &(op, ty, other)| {
            index.b.op(op, ty, &[value].into_iter().chain(other).collect::<Vals>())
        })
    }
}

impl<'b> Vectoriser<'b> {
    fn scatter(&self, address: Value) -> Scattered<'b> {
        let (mut index, mut steps) = (address, Vec::new());
        while steps.len() < 6 {
            let inst = self.b.function()[index].clone();
            let (inner, other) = match (inst.op, &inst.args[..]) {
                (Op::Unary(Unary::ZeroExtend | Unary::SignExtend), &[inner]) => (inner, None),
                (Op::Binary(Binary::Add | Binary::Mul | Binary::Shl), &[inner, other]) if !self.bases.varies(other) => {
                    (inner, Some(other))
                }
                (Op::Binary(Binary::Add), &[other, inner]) if !self.bases.varies(other) => (inner, Some(other)),
                _ => break,
            };
            // What an earlier instruction was rebuilt as has no shape, yet may be a vector.
            if other.is_some_and(|other| !self.is_scalar(other)) {
                break;
            }
            steps.insert(0, (inst.op, inst.ty, other.map(|other| self.b.val(other))));
            index = inner;
        }
        Scattered { index: self.b.val(index), steps }
    }

    fn is_scalar(&self, value: Value) -> bool {
        self.bases.shapes[value].is_uniform() || self.b.val(value).as_constant().is_some()
    }

    /// The instruction for one lane.
    fn single(&self, inst: &Inst, address: Val<'b>, operands: &[Val<'b>]) -> Vals<'b> {
        self.b.results(inst.op, inst.ty, &[&[address, address.like(0)], operands].concat())
    }

    fn each_lane(&self, mask: Val<'b>, inst: &Inst, run: impl FnOnce(Val<'b>, &[Val<'b>]) -> Vals<'b>) -> Vals<'b> {
        let scattered = self.scatter(inst.args[0]);
        let inputs: Vals = [scattered.index].into_iter().chain(self.b.vals(&inst.args[2..])).collect();
        self.one_by_one(mask, &inputs, |own| run(scattered.address(own[0]), &own[1..]))
    }

    pub(super) fn access(&self, mask: Val<'b>, access: Access, inst: &Inst) -> Option<Vals<'b>> {
        let (b, address) = (self.b, inst.args[0]);
        if !inst.args.iter().any(|&arg| self.bases.varies(arg)) {
            return None;
        }
        let slowly = || self.each_lane(mask, inst, |address, values| self.single(inst, address, values));
        if access.volatile || !self.bases.varies(address) {
            return Some(slowly());
        }
        if let Some(stride) = self.bases.shapes[address].stride() {
            return Some(self.strided(
                mask,
                access,
                inst,
                (self.bases.base(b, address), stride),
                self.bases.condition(b, address),
                slowly,
            ));
        }
        let scattered = self.scatter(address);
        let apart = || if self.unrolls { self.lane_by_lane(mask, inst, &scattered, slowly) } else { slowly() };
        // Indices that are clamped, or divided and put together again, still tend to be consecutive.
        let size = u64::from(b.function().element_type(inst).bytes()) * u64::from(access.count);
        let Some(step) = scattered
            .scale()
            .filter(|&scale| size.is_multiple_of(scale) && is_computed(scattered.index, 5))
            .map(|scale| size / scale)
        else {
            return Some(apart());
        };
        let apart = || match access.count {
            // What a loop has stepped by one row, once more in some lanes than in others.
            1 if follows_loop(scattered.index, 5) && self.unrolls => {
                self.rotated(mask, access, inst, &scattered, step, apart)
            }
            _ => apart(),
        };
        let (first, last) = (self.lane(scattered.index, 0), u64::from(self.width - 1));
        let expected = first + b.input(Input::LocalId(0)).resize(first.ty) * step;
        let base = scattered.address(first);
        let is_consecutive = self.all(scattered.index.eq(expected) | !mask)
            & scattered.address(first + last * step).eq(base + last * size);
        Some(self.strided(mask, access, inst, (base, size as i64), is_consecutive, apart))
    }

    /// An access to one whole row that starts in some lane, and wraps round to the lane before it.
    fn rotated(
        &self,
        mask: Val<'b>,
        access: Access,
        inst: &Inst,
        scattered: &Scattered<'b>,
        step: u64,
        otherwise: impl FnOnce() -> Vals<'b>,
    ) -> Vals<'b> {
        let (b, index, width, ty) =
            (self.b, scattered.index, u64::from(self.width), self.b.function().element_type(inst));
        let ahead = self.lane(index, 0) - index;
        let turn = self.reduce(Binary::MaxS, b.bool(true), ahead.resize(Type::B32)) / step % width;
        let start = self.lane(index, 0) - turn.resize(index.ty) * step;
        let expected = start + ((b.input(Input::LocalId(0)) + turn) % width * step).resize(index.ty);
        let base = scattered.address(start);
        let is_whole = scattered.address(start + (width - 1) * step).eq(base + (width - 1) * u64::from(ty.bytes()));
        let rotate = |row: Val<'b>, by: Val<'b>| {
            [0, width]
                .into_iter()
                .for_each(|lane| store_row(Space::Local, self.temporary(0, b.u32(lane as u32), ty), row));
            load_row(Space::Local, ty, self.temporary(0, by, ty))
        };
        let whole_row = || match inst.args.get(2) {
            Some(&value) => {
                self.store_rows(b.bool(true), access, base, &[rotate(b.val(value), turn.like(width) - turn)])
            }
            None => [rotate(load_row(access.space, ty, base), turn)][..].into(),
        };
        b.choose_all(self.all(mask) & self.all(index.eq(expected)) & is_whole, whole_row, otherwise)
    }

    fn lane_by_lane(
        &self,
        mask: Val<'b>,
        inst: &Inst,
        scattered: &Scattered<'b>,
        slowly: impl FnOnce() -> Vals<'b>,
    ) -> Vals<'b> {
        let every_lane = |index| {
            self.unrolled(|lane| {
                self.single(inst, scattered.address(self.lane(index, lane)), &self.operands(inst, lane))
            })
        };
        match inst.ty {
            Type::Void => self.b.choose_all(self.all(mask), || every_lane(scattered.index), slowly),
            _ if mask.as_constant().is_some() => every_lane(scattered.index),
            // Idle lanes read what some busy lane does.
            _ => every_lane(mask.select(scattered.index, self.reduce(Binary::MaxU, mask, scattered.index))),
        }
    }

    fn operands(&self, inst: &Inst, lane: u32) -> Vals<'b> {
        inst.args[2..].iter().map(|&value| self.lane(self.b.val(value), lane)).collect()
    }

    /// An access at a base plus a stride for each lane, if `holds`.
    fn strided(
        &self,
        mask: Val<'b>,
        access: Access,
        inst: &Inst,
        (base, stride): (Val<'b>, i64),
        holds: Val<'b>,
        otherwise: impl FnOnce() -> Vals<'b>,
    ) -> Vals<'b> {
        let (b, is_load, ty) = (self.b, inst.ty != Type::Void, self.b.function().element_type(inst));
        let (bytes, count) = (i64::from(ty.bytes()), u32::from(access.count));
        // The elements from one lane to the next, if few enough that it pays to load them all.
        let pitch = u32::try_from(stride / bytes)
            .ok()
            .filter(|&pitch| stride % bytes == 0 && (count..=count.max(4)).contains(&pitch));
        let is_dense = pitch == Some(count);
        let whole_row = || match pitch {
            Some(pitch) if is_load => self.load_rows(access, ty, base, pitch),
            _ if is_dense => self.store_rows(mask, access, base, &b.vals(&inst.args[2..])),
            _ => self.unrolled(|lane| {
                self.single(inst, base + (stride * i64::from(lane)) as u64, &self.operands(inst, lane))
            }),
        };
        if !(is_dense || self.unrolls || (is_load && pitch.is_some())) {
            return otherwise();
        }
        // Reading what idle lanes point at does no harm, nor does writing it back where no other block can see.
        let may_overreach = is_load || (is_dense && access.space != Space::Global);
        let is_mapped =
            self.is_mapped(access.space, base, stride, bytes as u64 * u64::from(count)) & u64::from(may_overreach);
        b.choose_all(holds & (self.all(mask) | is_mapped), whole_row, otherwise)
    }

    /// Whether the whole row's accesses lie in memory that exists, given that one of them does.
    fn is_mapped(&self, space: Space, base: Val<'b>, stride: i64, size: u64) -> Val<'b> {
        let reach = stride * i64::from(self.width - 1);
        let (first, length) = (base + reach.min(0) as u64, reach.unsigned_abs() + size);
        let end = match space {
            Space::Shared => {
                let start = self.b.function().dynamic_shared_offset();
                self.b.argument(Argument::DynamicSharedBytes) + start
            }
            Space::Local => first.like(self.frame_bytes),
            _ => return (first % PAGE + length).le_u(PAGE),
        };
        (first.resize(Type::B64) + length).le_u(end.resize(Type::B64))
    }

    fn load_rows(&self, access: Access, ty: Type, base: Val<'b>, pitch: u32) -> Vals<'b> {
        let (count, width) = (u32::from(access.count), self.width);
        // The last row is moved back, to end with the last lane's last element.
        let (last_start, overlap) = ((pitch - 1) * width, pitch - count);
        let start = |row: u32| (row * width).min(last_start - overlap.min(last_start));
        let rows: Vals =
            (0..pitch).map(|row| load_row(access.space, ty, base + u64::from(start(row) * ty.bytes()))).collect();
        let source = |element: u32| if element >= last_start { element + overlap } else { element };
        if pitch == 1 {
            rows
        } else {
            (0..count).map(|index| self.permute(&rows, |lane| source(lane * pitch + index))).collect()
        }
    }

    fn store_rows(&self, mask: Val<'b>, access: Access, base: Val<'b>, values: &[Val<'b>]) -> Vals<'b> {
        let (count, ty, width) = (u32::from(access.count), values[0].ty, self.width);
        let mut values = Vals::from_slice(values);
        if access.space != Space::Global && mask.as_constant().is_none() {
            values = values
                .iter()
                .zip(self.load_rows(access, ty, base, count))
                .map(|(&new, old)| mask.select(new, old))
                .collect();
        }
        for row in 0..count {
            let source = |lane| (row * width + lane) % count * width + (row * width + lane) / count;
            store_row(
                access.space,
                base + u64::from(row * width * ty.bytes()),
                if count == 1 { values[0] } else { self.permute(&values, source) },
            );
        }
        Vals::new()
    }

    pub(super) fn atomic(&self, mask: Val<'b>, atomic: Atomic, inst: &Inst, is_used: bool) -> Vals<'b> {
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
                single(b.val(inst.args[0]), &[self.reduce(op, mask, b.val(inst.args[2]))])
            }
            _ if atomic.space == Space::Shared && self.unrolls => b.choose_all(
                self.all(mask),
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
