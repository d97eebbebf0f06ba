//! The ways in which a row can load or store. SPIR-V has neither masked accesses nor gathers, so it is whole vectors
//! where that is safe, and otherwise lane by lane.

use super::row::{Rows, Vals, load_row, store_row};
use crate::ir::*;

/// Each lane's address as `base + (index + shift) * scale`, where only the index is a vector.
#[derive(Clone, Copy)]
pub struct Addresses<'b> {
    pub base: Val<'b>,
    pub index: Val<'b>,
    pub shift: Val<'b>,
    /// How an index that is narrower than the base is widened.
    pub signed: bool,
    pub scale: u64,
}

impl<'b> Addresses<'b> {
    pub fn new(base: Val<'b>, index: Val<'b>, scale: u64) -> Self {
        Self { base, index, shift: index.like(0), signed: true, scale }
    }

    pub fn of(self, index: Val<'b>) -> Val<'b> {
        self.base + (index + self.shift).extend(self.base.ty, self.signed) * self.scale
    }

    /// The difference between the indices of neighbouring items of `size` bytes.
    pub fn step(self, size: u64) -> Option<u64> {
        size.is_multiple_of(self.scale).then(|| size / self.scale)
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

    pub fn one_lane(&self, address: Val<'b>, lane: u32) -> Vals<'b> {
        if self.is_load() {
            return self.rows.b.load_vector(self.access, self.ty, address);
        }
        self.rows.b.store_vector(
            self.access,
            address,
            &self.values.iter().map(|&value| self.rows.lane(value, lane)).collect::<Vals>(),
        );
        Vals::new()
    }

    /// Idle lanes of a load read what some busy lane does. A store must have no idle lanes.
    pub fn every_lane(&self, addresses: Addresses<'b>) -> Vals<'b> {
        let (rows, mut index) = (self.rows, addresses.index);
        if self.is_load() && self.mask.as_constant().is_none() {
            index = self.mask.select(index, rows.reduce(Binary::MaxU, self.mask, index));
        }
        rows.unrolled(|lane| self.one_lane(addresses.of(rows.lane(index, lane)), lane))
    }

    /// Whether the busy lanes' items follow one another, once lane `l` is given place `places[l]`, from index `first`.
    pub fn is_consecutive(&self, addresses: Addresses<'b>, step: u64, first: Val<'b>, places: Val<'b>) -> Val<'b> {
        self.rows.all(addresses.index.eq(first + places.resize(first.ty) * step) | !self.mask)
            & self.does_not_wrap(addresses, step, first)
    }

    pub fn does_not_wrap(&self, addresses: Addresses<'b>, step: u64, first: Val<'b>) -> Val<'b> {
        let last = u64::from(self.rows.width - 1);
        addresses.of(first + last * step).eq(addresses.of(first) + last * self.size())
    }

    /// Loads for all lanes, whose items start `pitch` elements apart.
    pub fn load_whole(&self, base: Val<'b>, pitch: u32) -> Vals<'b> {
        let (count, width) = (u32::from(self.access.count), self.rows.width);
        // The last vector is moved back, to end with the last lane's last element.
        let (last_start, overlap) = ((pitch - 1) * width, pitch - count);
        let start = |row: u32| (row * width).min(last_start - overlap);
        let rows: Vals = (0..pitch)
            .map(|row| load_row(self.access.space, self.ty, base + u64::from(start(row) * self.ty.bytes())))
            .collect();
        let source = |element: u32| if element >= last_start { element + overlap } else { element };
        if pitch == 1 {
            rows
        } else {
            (0..count).map(|index| self.rows.permute(&rows, |lane| source(lane * pitch + index))).collect()
        }
    }

    /// Moves consecutive items for all lanes. In global memory a store must have no idle lanes; elsewhere, no other
    /// block can see them write back what was there.
    pub fn whole(&self, base: Val<'b>) -> Vals<'b> {
        let (count, width, mut values) = (u32::from(self.access.count), self.rows.width, self.values.clone());
        if self.is_load() {
            return self.load_whole(base, count);
        }
        if self.access.space != Space::Global && self.mask.as_constant().is_none() {
            values =
                values.iter().zip(self.load_whole(base, count)).map(|(&new, old)| self.mask.select(new, old)).collect();
        }
        for row in 0..count {
            let source = |lane| (row * width + lane) % count * width + (row * width + lane) / count;
            let vector = if count == 1 { values[0] } else { self.rows.permute(&values, source) };
            store_row(self.access.space, base + u64::from(row * width * self.ty.bytes()), vector);
        }
        Vals::new()
    }
}
