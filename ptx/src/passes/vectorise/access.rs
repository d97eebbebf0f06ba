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
    fn address(&self, index: Val<'b>) -> Val<'b> {
        self.steps.iter().fold(index, |value, &(op, ty, other)| index.b.op(op, ty, &[value].into_iter().chain(other).collect::<Vals>()))
    }
}

impl<'b> Vectoriser<'b> {
    fn scatter(&self, address: Value) -> Scattered<'b> {
        let (mut index, mut steps) = (address, Vec::new());
        while steps.len() < 6 {
            let inst = self.b.function()[index].clone();
            let (inner, other) = match (inst.op, &inst.args[..]) {
                (Op::Unary(Unary::ZeroExtend | Unary::SignExtend), &[inner]) => (inner, None),
                (Op::Binary(Binary::Add | Binary::Mul | Binary::Shl), &[inner, other]) if !self.bases.varies(other) => (inner, Some(other)),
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
        let (b, address, is_load) = (self.b, inst.args[0], inst.ty != Type::Void);
        let values = b.vals(&inst.args[2..]);
        let of_lane = |lane| values.iter().map(|&value| self.lane(value, lane)).collect::<Vals>();
        let slowly = || self.each_lane(mask, inst, |address, values| self.single(inst, address, values));
        if !inst.args.iter().any(|&arg| self.bases.varies(arg)) {
            return None;
        }
        if let Some(stride) = self.bases.shapes[address].stride().filter(|_| !access.volatile) {
            let (base, ty) = (self.bases.base(b, address), b.function().element_type(inst));
            let size = u64::from(ty.bytes()) * u64::from(access.count);
            let is_dense = stride as u64 == size && u32::from(access.count) * self.width <= 256;
            // Reading what idle lanes point at does no harm, nor does writing it back where no other block can see.
            let may_overreach = is_load || (is_dense && access.space != Space::Global);
            let whole_row = || match is_dense {
                true if is_load => self.load_dense(access, ty, base),
                true => self.store_dense(mask, access, base, &values),
                false => self.unrolled(|lane| self.single(inst, base + (stride * i64::from(lane)) as u64, &of_lane(lane))),
            };
            let is_safe = if may_overreach { self.all(mask) | self.is_mapped(access.space, base, stride, size) } else { self.all(mask) };
            return Some(b.choose_all(self.bases.condition(b, address) & is_safe, whole_row, slowly));
        }
        if !self.unrolls || !self.bases.varies(address) {
            return Some(slowly());
        }
        let scattered = self.scatter(address);
        let every_lane = |index: Val<'b>| self.unrolled(|lane| self.single(inst, scattered.address(self.lane(index, lane)), &of_lane(lane)));
        Some(match is_load && !access.volatile {
            true if mask.as_constant().is_some() => every_lane(scattered.index),
            // Idle lanes read what some busy lane does.
            true => every_lane(mask.select(scattered.index, self.reduce(Binary::MaxU, mask, scattered.index))),
            false => b.choose_all(self.all(mask), || every_lane(scattered.index), slowly),
        })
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

    fn row_address(&self, base: Val<'b>, ty: Type, index: u32) -> Val<'b> {
        base + u64::from(index * self.width * ty.bytes())
    }

    fn load_dense(&self, access: Access, ty: Type, base: Val<'b>) -> Vals<'b> {
        let count = u32::from(access.count);
        let rows: Vals = (0..count).map(|index| load_row(access.space, ty, self.row_address(base, ty, index))).collect();
        if count == 1 { rows } else { (0..count).map(|element| self.permute(&rows, |lane| lane * count + element)).collect() }
    }

    fn store_dense(&self, mask: Val<'b>, access: Access, base: Val<'b>, values: &[Val<'b>]) -> Vals<'b> {
        let (count, ty) = (u32::from(access.count), values[0].ty);
        let mut values = Vals::from_slice(values);
        if access.space != Space::Global && mask.as_constant().is_none() {
            values = values.iter().zip(self.load_dense(access, ty, base)).map(|(&new, old)| mask.select(new, old)).collect();
        }
        for index in 0..count {
            let source = |lane| (index * self.width + lane) % count * self.width + (index * self.width + lane) / count;
            store_row(access.space, self.row_address(base, ty, index), if count == 1 { values[0] } else { self.permute(&values, source) });
        }
        Vals::new()
    }

    pub(super) fn atomic(&self, mask: Val<'b>, atomic: Atomic, inst: &Inst) -> Vals<'b> {
        let b = self.b;
        self.each_lane(mask, inst, |address, operands| {
            if atomic.space != Space::Shared {
                return self.single(inst, address, operands);
            }
            // Nothing else runs in the block.
            let old = b.load(Space::Shared, inst.ty, address);
            b.store(Space::Shared, address, match atomic.op {
                AtomicOp::Integer(op) => old.binary(op, operands[0]),
                AtomicOp::FloatAdd => old.fadd(operands[0]),
                AtomicOp::CompareExchange => old.unless(old.eq(operands[0]), operands[1]),
                _ => operands[0],
            });
            [old][..].into()
        })
    }
}
