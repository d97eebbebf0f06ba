//! Rebuilds the instructions that do not simply work lane by lane.

use super::cost::Heat;
use super::prepare::divide;
use super::row::{Rows, Vals, load_row, store_row};
use super::transfer::{Addresses, Transfer};
use crate::Target;
use crate::analysis::value_in_item;
use crate::ir::*;
use crate::passes::bases::Bases;
use Type::B32;
use cranelift_entity::SecondaryMap;

/// The most vectors that one instruction takes and gives.
const TEMPORARIES: u64 = 10;

pub struct Vectoriser<'b> {
    pub b: &'b Builder,
    pub rows: Rows<'b>,
    pub bases: &'b Bases,
    pub target: &'b Target,
    /// The size of the threads' own local memory, which the temporaries follow.
    frame_bytes: u64,
    uses: SecondaryMap<Value, u32>,
    heat: SecondaryMap<Value, Heat>,
}

impl<'b> Vectoriser<'b> {
    pub fn new(
        b: &'b Builder,
        target: &'b Target,
        bases: &'b Bases,
        blocks: &[Block],
        heat: SecondaryMap<Value, Heat>,
    ) -> Self {
        let function = &mut *b.function_mut();
        let (rows, frame_bytes) = (Rows { b, width: function.width }, function.local_bytes);
        function.local_bytes += TEMPORARIES * 8 * u64::from(rows.width);
        Self { b, rows, bases, target, frame_bytes, uses: function.use_counts(blocks), heat }
    }

    /// The results of an instruction that needs rebuilding, for the lanes of `mask`. At least one is set.
    pub fn instruction(&self, mask: Val<'b>, value: Value, inst: &Inst) -> Option<Vals<'b>> {
        use Binary::{DivS, DivU, RemS, RemU};
        let (b, rows, arg) = (self.b, self.rows, |index: usize| self.b.val(inst.args[index]));
        let varies = inst.args.iter().any(|&arg| self.bases.varies(arg));
        let result = match inst.op {
            Op::Load(access) | Op::Store(access) if varies => {
                return Some(self.access(mask, access, inst, self.heat[value]));
            }
            Op::Atomic(atomic) => return Some(self.atomic(mask, atomic, inst, self.uses[value] > 0, self.heat[value])),
            Op::Binary(op @ (DivS | DivU | RemS | RemU))
                if inst.ty == B32 && varies && arg(1).as_constant().is_none() =>
            {
                divide(op, arg(0), arg(1))
            }
            Op::Warp(Warp::Shuffle) => self.shuffle(arg(1), inst.args[2]),
            Op::Warp(Warp::Ballot) => rows.bits(mask & arg(1)),
            Op::ActiveLanes => rows.bits(mask),
            Op::Warp(Warp::Reduce(op)) => rows.reduce(op, mask, arg(1)),
            Op::GroupSum => b.op(Op::GroupSum, B32, &[rows.reduce(Binary::Add, mask, arg(0))]),
            _ => return super::access::unshare(b, inst),
        };
        Some([result][..].into())
    }

    fn shuffle(&self, value: Val<'b>, source: Value) -> Val<'b> {
        let (b, rows, wanted) = (self.b, self.rows, self.b.val(source));
        if let Some(lane) = wanted.as_constant() {
            return rows.lane(value, lane as u32 % rows.width);
        }
        let known: Option<Vec<u64>> =
            (0..rows.width).map(|lane| value_in_item(&b.function(), wanted.id, &[lane.into()])).collect();
        if let Some(table) = known.filter(|_| self.bases.varies(source)) {
            return rows.permute(&[value], |lane| table[lane as usize] as u32 % rows.width);
        }
        if self.target.picks_lanes(rows.width) {
            let picked = rows.pick(value, wanted);
            // What is uniform must be a scalar.
            return if self.bases.varies(source) { picked } else { rows.lane(picked, 0) };
        }
        let table = Addresses::new(self.temporary(0, b.u32(0), B32), wanted % u64::from(rows.width), 4);
        store_row(Space::Local, table.base, value);
        if !self.bases.varies(source) {
            return b.load(Space::Local, B32, table.of(table.index));
        }
        let access = Access { space: Space::Local, count: 1, volatile: false };
        Transfer { rows, mask: b.bool(true), access, ty: B32, values: Vals::new() }.scattered(table)[0]
    }

    /// The local address of a lane's element in a temporary.
    fn temporary(&self, index: usize, lane: Val<'b>, ty: Type) -> Val<'b> {
        lane * u64::from(ty.bytes()) + (self.frame_bytes + index as u64 * 8 * u64::from(self.rows.width))
    }

    /// Runs `body` in a loop over the lanes of `mask`, on their own elements of the inputs.
    pub fn one_by_one(&self, mask: Val<'b>, inputs: &[Val<'b>], body: impl FnOnce(&[Val<'b>]) -> Vals<'b>) -> Vals<'b> {
        let (b, zero) = (self.b, self.b.u32(0));
        for (index, &input) in inputs.iter().enumerate().filter(|(_, input)| input.as_constant().is_none()) {
            store_row(Space::Local, self.temporary(index, zero, input.ty), input);
        }
        let is_full = mask.as_constant().is_some();
        let state = b.var(if is_full { zero } else { self.rows.bits(mask) });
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
            b.jump_if(next.eq(if is_full { self.rows.width.into() } else { 0 }), done);
            results
        });
        results
            .iter()
            .zip(inputs.len()..)
            .map(|(result, index)| load_row(Space::Local, result.ty, self.temporary(index, zero, result.ty)))
            .collect()
    }
}
