//! The ways in which a row can load or store.

use super::row::{Rows, Vals};
use crate::ir::*;

/// Each lane's address as `base + widen(index * factor + shift) * scale`, where only the index is a vector.
#[derive(Clone, Copy)]
pub struct Addresses<'b> {
    pub base: Val<'b>,
    pub index: Val<'b>,
    pub factor: u64,
    pub shift: Val<'b>,
    /// How an index that is narrower than the base is widened.
    pub widening: Unary,
    pub scale: u64,
}

impl<'b> Addresses<'b> {
    pub fn new(base: Val<'b>, index: Val<'b>, scale: u64) -> Self {
        Self { base, index, factor: 1, shift: index.like(0), widening: Unary::SignExtend, scale }
    }

    pub fn of(self, index: Val<'b>) -> Val<'b> {
        self.base + self.offset(index)
    }

    fn offset(self, index: Val<'b>) -> Val<'b> {
        (index * self.factor + self.shift).extend(self.base.ty, self.widening != Unary::ZeroExtend) * self.scale
    }

    /// The difference between the indices of neighbouring items of `size` bytes.
    pub fn step(self, size: u64) -> Option<u64> {
        let unit = self.scale.checked_mul(self.factor)?;
        size.is_multiple_of(unit).then(|| size / unit)
    }
}

/// A load or a store by the lanes of a mask.
#[derive(Clone)]
pub struct Transfer<'b> {
    pub rows: Rows<'b>,
    pub mask: Val<'b>,
    pub access: Access,
    pub ty: Type,
    /// Empty for a load.
    pub values: Vals<'b>,
}

impl<'b> Transfer<'b> {
    pub fn is_load(&self) -> bool {
        self.values.is_empty()
    }

    /// The bytes that one lane moves.
    pub fn size(&self) -> u64 {
        u64::from(self.ty.bytes()) * u64::from(self.access.count)
    }

    /// The same for all lanes.
    pub fn unmasked(&self) -> Self {
        Self { mask: self.rows.b.bool(true), ..self.clone() }
    }

    /// One operation on a vector, which `values` are stored by or which is loaded.
    fn vector(&self, op: Row, [address, offset]: [Val<'b>; 2], values: Option<Val<'b>>, mask: Val<'b>) -> Vals<'b> {
        let (b, ty) = (self.rows.b, if values.is_some() { Type::Void } else { self.ty });
        b.results(Op::Row(op), ty, &[address, offset, values.unwrap_or(b.constant(self.ty, 0)), mask])
    }

    /// Works for any mask and any addresses.
    pub fn scattered(&self, addresses: Addresses<'b>) -> Vals<'b> {
        // It costs as much to gather two words as one.
        if self.is_load() && self.ty == Type::B32 && self.access.count.is_multiple_of(2) {
            let pairs =
                Self { ty: Type::B64, access: Access { count: self.access.count / 2, ..self.access }, ..self.clone() };
            return pairs
                .scattered(addresses)
                .iter()
                .flat_map(|pair| [0, 1].map(|half| pair.part(Type::B32, half)))
                .collect();
        }
        let op = if self.is_load() { Row::Gather(self.access.space) } else { Row::Scatter(self.access.space) };
        let offsets = addresses.offset(addresses.index);
        let element = |index: u8| {
            let base = addresses.base + u64::from(index) * u64::from(self.ty.bytes());
            self.vector(op, [base, offsets], self.values.get(usize::from(index)).copied(), self.mask)
        };
        (0..self.access.count).flat_map(element).collect()
    }

    /// Scalar accesses, written out. Idle lanes of a load read what some busy lane does. A store must have none.
    pub fn every_lane(&self, addresses: Addresses<'b>) -> Vals<'b> {
        let (rows, mut index) = (self.rows, addresses.index);
        if self.is_load() && self.mask.as_constant().is_none() {
            index = self.mask.select(index, rows.reduce(Binary::MaxU, self.mask, index));
        }
        rows.unrolled(|lane| self.one_lane(addresses.of(rows.lane(index, lane)), lane))
    }

    fn one_lane(&self, address: Val<'b>, lane: u32) -> Vals<'b> {
        let count = if self.access.count.is_power_of_two() { self.access.count } else { 1 };
        let (b, access) = (self.rows.b, Access { count, ..self.access });
        let piece = |first: u8| {
            let address = address + u64::from(first) * u64::from(self.ty.bytes());
            if self.is_load() {
                return b.load_vector(access, self.ty, address);
            }
            let values = self.values[first.into()..][..count.into()].iter();
            b.store_vector(access, address, &values.map(|&value| self.rows.lane(value, lane)).collect::<Vals>());
            Vals::new()
        };
        (0..self.access.count).step_by(count.into()).flat_map(piece).collect()
    }

    /// Whether a row of consecutive indices from `first` has consecutive addresses.
    pub fn does_not_wrap(&self, addresses: Addresses<'b>, step: u64, first: Val<'b>) -> Val<'b> {
        let last = u64::from(self.rows.width - 1);
        addresses.of(first + last * step).eq(addresses.of(first) + last * self.size())
            | u64::from(addresses.widening == Unary::WidenOffset)
    }

    /// Moves items that follow one another.
    pub fn whole(&self, base: Val<'b>) -> Vals<'b> {
        self.spaced(base, self.access.count.into())
    }

    /// Moves items that start `pitch` elements apart, as that many whole vectors.
    pub fn spaced(&self, base: Val<'b>, pitch: u32) -> Vals<'b> {
        let (rows, count, width) = (self.rows, u32::from(self.access.count), self.rows.width);
        let (space, is_full) = (self.access.space, self.mask.as_constant().is_some());
        // Between two items that exist there is memory too. So a full load need only keep its last vector from going
        // past the last item, by moving it back.
        let reads_gaps = self.is_load() && is_full;
        let (last_start, overlap) = ((pitch - 1) * width, if reads_gaps { pitch - count } else { 0 });
        let vector = |row: u32| {
            let start = (row * width).min(last_start - overlap);
            let owner = |lane| (start + lane) / pitch;
            let is_item = (rows.lane_numbers() + u64::from(start)) % u64::from(pitch);
            let is_item = is_item.lt_u(u64::from(count)) | u64::from(reads_gaps);
            let mask = rows.permute(&[self.mask], owner) & is_item;
            let source = |lane: u32| ((start + lane) % pitch).min(count - 1) * width + owner(lane);
            let values = (!self.is_load()).then(|| rows.permute(&self.values, source));
            let op = if self.is_load() { Row::Load(space) } else { Row::Store(space) };
            self.vector(op, [base + u64::from(start * self.ty.bytes()), base.like(0)], values, mask)
        };
        let loaded: Vals = (0..pitch).flat_map(vector).collect();
        let source = |element: u32| if element >= last_start { element + overlap } else { element };
        let item = |index: u32| rows.permute(&loaded, |lane| source(lane * pitch + index));
        (0..count).filter(|_| self.is_load()).map(item).collect()
    }
}
