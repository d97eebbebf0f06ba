//! Operations across the lanes of a row.

use super::row::{Vectoriser, store_row};
use crate::ir::*;

impl<'b> Vectoriser<'b> {
    pub(super) fn reduce(&self, op: Binary, mask: Val<'b>, value: Val<'b>) -> Val<'b> {
        let neutral = match op {
            Binary::And | Binary::MinU => u64::MAX,
            Binary::MinS => value.ty.sign_bit() - 1,
            Binary::MaxS => value.ty.sign_bit(),
            _ => 0,
        };
        let halve = |value: Val<'b>, step: u32| value.binary(op, self.permute(&[value], |lane| lane ^ (1 << step)));
        self.lane((0..self.width.ilog2()).rev().fold(mask.select(value, neutral), halve), 0)
    }

    /// A bit for each lane that is true.
    pub(super) fn bits(&self, mask: Val<'b>) -> Val<'b> {
        match mask.as_constant() {
            Some(truth) => self.b.constant(Type::B32, truth.wrapping_neg() >> (64 - self.width)),
            None => self.reduce(Binary::Or, mask, self.b.u32(1) << self.b.input(Input::LocalId(0))),
        }
    }

    pub(super) fn shuffle(&self, value: Val<'b>, source: Value) -> Val<'b> {
        let (b, wanted) = (self.b, self.b.val(source));
        if let Some(lane) = wanted.as_constant() {
            return self.lane(value, lane as u32 % self.width);
        }
        let known: Option<Vec<u64>> = (0..self.width).map(|lane| evaluate(wanted, lane, 8)?.as_constant()).collect();
        if let Some(table) = known.filter(|_| self.bases.varies(source)) {
            return self.permute(&[value], |lane| table[lane as usize] as u32 % self.width);
        }
        const TABLE: usize = 4;
        store_row(Space::Local, self.temporary(TABLE, b.u32(0), value.ty), value);
        let address = self.temporary(TABLE, wanted % u64::from(self.width), value.ty);
        let fetch = |address| [b.load(Space::Local, value.ty, address)][..].into();
        let fetched = match () {
            _ if !self.bases.varies(source) => fetch(address),
            _ if self.unrolls => self.unrolled(|lane| fetch(self.lane(address, lane))),
            _ => self.one_by_one(b.bool(true), &[address], |own| fetch(own[0])),
        };
        fetched[0]
    }
}

/// The value in one lane, where it depends on nothing but the lane's number.
fn evaluate(value: Val, lane: u32, depth: u32) -> Option<Val> {
    match value.op() {
        Op::Const(_) => Some(value),
        Op::Input(Input::LocalId(0)) => Some(value.b.u32(lane)),
        op @ (Op::Binary(_) | Op::Compare(_) | Op::Select | Op::Unary(_)) if depth > 0 => {
            let count = value.b.function()[value.id].args.len();
            let args =
                (0..count).map(|index| evaluate(value.arg(index), lane, depth - 1)).collect::<Option<Vec<_>>>()?;
            fold(value.b, op, value.ty, &args)
        }
        _ => None,
    }
}
