//! The instructions that do not simply work lane by lane, and the tools that they are rebuilt with.

use super::prepare::divide;
use crate::ir::*;
use crate::passes::bases::Bases;
use Type::{B32, Bool};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

pub type Vals<'b> = SmallVec<[Val<'b>; 4]>;

/// With more scattered accesses than this, writing each out lane by lane costs more compile time than it is worth.
const MOST_UNROLLED_LANES: usize = 2048;
/// The most vectors that one instruction takes and gives.
const TEMPORARIES: u64 = 10;

pub struct Vectoriser<'b> {
    pub b: &'b Builder,
    pub bases: &'b Bases,
    uses: SecondaryMap<Value, u32>,
    pub width: u32,
    pub unrolls: bool,
    /// The size of the threads' own local memory, which the temporaries follow.
    pub frame_bytes: u64,
}

impl<'b> Vectoriser<'b> {
    pub fn new(b: &'b Builder, bases: &'b Bases, blocks: &[Block]) -> Self {
        let function = &mut *b.function_mut();
        let is_scattered =
            |inst: &Inst| inst.op.space().is_some() && bases.shapes[inst.args[0]] == crate::analysis::Shape::Varying;
        let scattered = function.insts(blocks).filter(|(.., inst)| is_scattered(inst)).count();
        let (width, frame_bytes) = (function.width, function.local_bytes);
        function.local_bytes += TEMPORARIES * 8 * u64::from(width);
        Self {
            b,
            bases,
            uses: function.use_counts(blocks),
            width,
            unrolls: scattered * width as usize <= MOST_UNROLLED_LANES,
            frame_bytes,
        }
    }

    /// The results of an instruction that needs rebuilding, for the lanes of `mask`. At least one is set.
    pub fn instruction(&self, mask: Val<'b>, value: Value, inst: &Inst) -> Option<Vals<'b>> {
        use Binary::{DivS, DivU, RemS, RemU};
        let (b, arg) = (self.b, |index: usize| self.b.val(inst.args[index]));
        let result = match inst.op {
            Op::Load(access) | Op::Store(access) => return self.access(mask, access, inst),
            Op::Atomic(atomic) => return Some(self.atomic(mask, atomic, inst, self.uses[value] > 0)),
            Op::Binary(op @ (DivS | DivU | RemS | RemU))
                if inst.ty == B32 && self.bases.varies(value) && arg(1).as_constant().is_none() =>
            {
                divide(op, arg(0), arg(1))
            }

            Op::Warp(Warp::Shuffle) => self.shuffle(arg(1), inst.args[2]),
            Op::Warp(Warp::Ballot) => self.bits(mask & arg(1)),
            Op::ActiveLanes => self.bits(mask),
            Op::Warp(Warp::Reduce(op)) => self.reduce(op, mask, arg(1)),
            Op::GroupSum => b.op(Op::GroupSum, B32, &[self.reduce(Binary::Add, mask, arg(0))]),
            _ => return super::access::unshare(b, inst),
        };
        Some([result][..].into())
    }

    pub fn all(&self, mask: Val<'b>) -> Val<'b> {
        !self.b.op(Op::Row(Row::Any), Bool, &[!mask])
    }

    pub fn lane(&self, vector: Val<'b>, lane: u32) -> Val<'b> {
        self.b.op(Op::Row(Row::Lane(lane as u8)), vector.ty, &[vector])
    }

    pub fn permute(&self, sources: &[Val<'b>], source_of: impl Fn(u32) -> u32) -> Val<'b> {
        let index = self.b.function().permutations.len() as u32;
        self.b.function_mut().permutations.push((0..self.width).map(|lane| source_of(lane) as u8).collect());
        self.b.op(Op::Row(Row::Permute(index)), sources[0].ty, sources)
    }

    /// Runs `body` for every lane, written out, and joins what it gives into vectors.
    pub fn unrolled(&self, body: impl Fn(u32) -> Vals<'b>) -> Vals<'b> {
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

    /// The local address of a lane's element in a temporary.
    pub fn temporary(&self, index: usize, lane: Val<'b>, ty: Type) -> Val<'b> {
        lane * u64::from(ty.bytes()) + (self.frame_bytes + index as u64 * 8 * u64::from(self.width))
    }

    /// Runs `body` in a loop over the lanes of `mask`, on their own elements of the inputs.
    pub fn one_by_one(&self, mask: Val<'b>, inputs: &[Val<'b>], body: impl FnOnce(&[Val<'b>]) -> Vals<'b>) -> Vals<'b> {
        let (b, zero) = (self.b, self.b.u32(0));
        for (index, &input) in inputs.iter().enumerate().filter(|(_, input)| input.as_constant().is_none()) {
            store_row(Space::Local, self.temporary(index, zero, input.ty), input);
        }
        let is_full = mask.as_constant().is_some();
        let state = b.var(if is_full { zero } else { self.bits(mask) });
        let results = b.repeat(|done| {
            let now = b.get(state);
            let lane = if is_full { now } else { (!now & (now - 1)).unary(Unary::CountOnes).resize(B32) };
            let element = |(index, input): (usize, &Val<'b>)| match input.as_constant() {
                Some(_) => *input,
                None => b.load(Space::Local, input.ty, self.temporary(index, lane, input.ty)),
            };
            let results = body(&inputs.iter().enumerate().map(element).collect::<Vals>());
            results
                .iter()
                .zip(inputs.len()..)
                .for_each(|(&result, index)| b.store(Space::Local, self.temporary(index, lane, result.ty), result));
            let next = if is_full { now + 1 } else { now & (now - 1) };
            b.set(state, next);
            b.jump_if(next.eq(if is_full { self.width.into() } else { 0 }), done);
            results
        });
        results
            .iter()
            .zip(inputs.len()..)
            .map(|(result, index)| load_row(Space::Local, result.ty, self.temporary(index, zero, result.ty)))
            .collect()
    }
}

pub fn load_row(space: Space, ty: Type, address: Val) -> Val {
    address.b.op(Op::Row(Row::Load(space)), ty, &[address, address.like(0)])
}

pub fn store_row<'b>(space: Space, address: Val<'b>, value: Val<'b>) {
    address.b.op(Op::Row(Row::Store(space)), Type::Void, &[address, address.like(0), value]);
}
