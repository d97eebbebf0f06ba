//! Building blocks for code on vectors.

use crate::ir::*;
use smallvec::SmallVec;

pub type Vals<'b> = SmallVec<[Val<'b>; 4]>;

/// A builder for a function that has a [width](Function::width).
#[derive(Clone, Copy)]
pub struct Rows<'b> {
    pub b: &'b Builder,
    pub width: u32,
}

impl<'b> Rows<'b> {
    pub fn lane_numbers(self) -> Val<'b> {
        self.b.input(Input::LocalId(0))
    }

    pub fn any(self, mask: Val<'b>) -> Val<'b> {
        self.b.op(Op::Row(Row::Any), Type::Bool, &[mask])
    }

    pub fn all(self, mask: Val<'b>) -> Val<'b> {
        !self.any(!mask)
    }

    pub fn lane(self, vector: Val<'b>, lane: u32) -> Val<'b> {
        if vector.op() == Op::Input(Input::LocalId(0)) {
            self.b.u32(lane)
        } else {
            self.b.op(Op::Row(Row::Lane(lane as u8)), vector.ty, &[vector])
        }
    }

    pub fn permute(self, sources: &[Val<'b>], source_of: impl Fn(u32) -> u32) -> Val<'b> {
        let table: Vec<u32> = (0..self.width).map(source_of).collect();
        if let &[only] = sources
            && (only.as_constant().is_some() || table.iter().copied().eq(0..self.width))
        {
            return only;
        }
        let index = self.b.function().permutations.len() as u32;
        self.b.function_mut().permutations.push(table);
        self.b.op(Op::Row(Row::Permute(index)), sources[0].ty, sources)
    }

    pub fn pick(self, words: Val<'b>, lanes: Val<'b>) -> Val<'b> {
        self.b.op(Op::Row(Row::Pick), Type::B32, &[words, lanes])
    }

    /// Runs `body` for every lane, written out, and joins what it gives into vectors.
    pub fn unrolled(self, body: impl Fn(u32) -> Vals<'b>) -> Vals<'b> {
        let lanes: Vec<Vals> = (0..self.width).map(body).collect();
        let join = |index: usize| {
            self.b.op(
                Op::Row(Row::Join),
                lanes[0][index].ty,
                &lanes.iter().map(|results| results[index]).collect::<Vec<_>>(),
            )
        };
        (0..lanes[0].len()).map(join).collect()
    }

    pub fn reduce(self, op: Binary, mask: Val<'b>, value: Val<'b>) -> Val<'b> {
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
    pub fn bits(self, mask: Val<'b>) -> Val<'b> {
        let ty = Type::holding(self.width.max(32));
        match mask.as_constant() {
            Some(truth) => self.b.constant(ty, truth.wrapping_neg() >> (64 - self.width)),
            None => self.reduce(Binary::Or, mask, self.b.constant(ty, 1) << self.lane_numbers()),
        }
    }
}

pub fn load_row(space: Space, ty: Type, address: Val) -> Val {
    address.b.op(
        Op::Row(Row::Load(space)),
        ty,
        &[address, address.like(0), address.b.constant(ty, 0), address.b.bool(true)],
    )
}

pub fn store_row<'b>(space: Space, address: Val<'b>, value: Val<'b>) {
    address.b.op(Op::Row(Row::Store(space)), Type::Void, &[address, address.like(0), value, address.b.bool(true)]);
}
