//! How each value differs from thread to thread: not at all, by a constant stride, or in any way.
//!
//! A strided value equals its *base* plus the stride times `LocalId(0)`, where the base is what the same instructions
//! give when `LocalId(0)` is zero. That is plain algebra, and holds whichever way threads branch. "Uniform" here
//! ignores most of what branches do to it; [`Divergence`](super::Divergence) adds that where safety rests on it.

use crate::ir::*;
use cranelift_entity::SecondaryMap;

/// The threads that are compared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Among {
    Block,
    /// A row of the work-group, at most this long.
    Row(u32),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    /// Not reached so far.
    #[default]
    Unknown,
    Strided {
        stride: i64,
        /// How many low bits of the base are known to be zero.
        zeros: u32,
        /// False if it holds only where some 32-bit value does not wrap within the row. The low half is always right.
        exact: bool,
    },
    Varying,
}

use Shape::{Strided, Unknown, Varying};

const UNIFORM: Shape = uniform(0);
/// Longer strides are no use to anyone, and could overflow within a row.
const LONGEST_STRIDE: i64 = 1 << 16;

const fn uniform(zeros: u32) -> Shape {
    Strided { stride: 0, zeros, exact: true }
}

fn strided(stride: i64, zeros: u32, exact: bool) -> Shape {
    if stride.unsigned_abs() > LONGEST_STRIDE as u64 || (stride == 0 && !exact) {
        Varying
    } else {
        Strided { stride, zeros: zeros.min(64), exact }
    }
}

impl Shape {
    pub fn is_uniform(self) -> bool {
        matches!(self, Strided { stride: 0, .. })
    }

    /// The stride, if it is constant and not zero.
    pub fn stride(self) -> Option<i64> {
        match self {
            Strided { stride, .. } if stride != 0 => Some(stride),
            _ => None,
        }
    }

    pub fn is_inexact(self) -> bool {
        matches!(self, Strided { exact: false, .. })
    }

    fn meet(self, other: Self) -> Self {
        match (self, other) {
            (Unknown, shape) | (shape, Unknown) => shape,
            (Strided { stride, zeros, exact }, Strided { stride: same, zeros: z, exact: e }) if stride == same => {
                Strided { stride, zeros: zeros.min(z), exact: exact && e }
            }
            _ => Varying,
        }
    }
}

pub struct Lanes<'f> {
    function: &'f Function,
    among: Among,
    guesses_joins: bool,
    shapes: SecondaryMap<Value, Shape>,
}

impl<'f> Lanes<'f> {
    pub fn analyse(function: &'f Function, cfg: &Cfg, among: Among) -> SecondaryMap<Value, Shape> {
        Self::given(function, cfg, among, None)
    }

    /// `varying` lists all the values that branches make vary, in place of the usual guess.
    pub fn given(
        function: &'f Function,
        cfg: &Cfg,
        among: Among,
        varying: Option<&[Value]>,
    ) -> SecondaryMap<Value, Shape> {
        let mut shapes = SecondaryMap::new();
        shapes.resize(function.values.len());
        let mut lanes = Self { function, among, shapes, guesses_joins: varying.is_none() };
        varying.unwrap_or_default().iter().for_each(|&value| lanes.shapes[value] = Varying);
        for (value, inst) in function.values.iter().filter(|(_, inst)| inst.op.is_placeless()) {
            lanes.shapes[value] = lanes.of_placeless(inst.op);
        }
        let dominators = cfg.dominators();
        let mut stale = vec![true; cfg.order.len()];
        while stale.contains(&true) {
            // A change can reach any later block, and earlier ones only through the head of a loop.
            let mut changed = false;
            for (position, &block) in cfg.order.iter().enumerate() {
                if std::mem::take(&mut stale[position]) || changed {
                    changed |= lanes.visit(cfg, dominators, block);
                    for next in function.successors(block).filter(|&next| changed && cfg.leads_back(block, next)) {
                        stale[cfg.position(next) as usize] = true;
                    }
                }
            }
        }
        lanes.shapes
    }

    fn visit(&mut self, cfg: &Cfg, dominators: &Dominators, block: Block) -> bool {
        let (function, data, mut changed) = (self.function, &self.function.blocks[block], false);
        // Where the arms of a varying branch join, each thread brings its own arm's value.
        let fork = dominators.parent(block).and_then(|parent| function.blocks[parent].terminator.condition());
        let is_join = self.guesses_joins
            && fork.is_some_and(|condition| self.shapes[condition] == Varying)
            && !cfg.is_loop_header(block);
        for (index, &parameter) in data.parameters.iter().enumerate() {
            let defined = cfg.incoming(function, block, index).filter(|&(_, arg)| function[arg].op != Op::Undefined);
            let shape =
                if is_join { Varying } else { defined.fold(Unknown, |shape, (_, arg)| shape.meet(self.shapes[arg])) };
            changed |= self.lower(parameter, if shape == Unknown { Varying } else { shape });
        }
        for &value in &data.insts {
            if self.shapes[value] != Varying {
                changed |= self.lower(value, self.of_inst(&function[value]));
            }
        }
        changed
    }

    fn lower(&mut self, value: Value, shape: Shape) -> bool {
        let known = &mut self.shapes[value];
        let met = known.meet(shape);
        std::mem::replace(known, met) != met
    }

    fn of_placeless(&self, op: Op) -> Shape {
        match (op, self.among) {
            (Op::Const(bits), _) => uniform(bits.trailing_zeros()),
            (Op::Input(Input::LocalId(0) | Input::WideLocalId), Among::Row(_)) => strided(1, 64, true),
            (Op::Input(Input::LocalId(_)), Among::Row(_)) => UNIFORM,
            (Op::Input(Input::LocalId(_) | Input::WideLocalId | Input::Thread(_) | Input::Lane), _) => Varying,
            _ => UNIFORM,
        }
    }

    /// The bits in which threads can differ, if adding the stride never carries into the base.
    fn lane_bits(&self, value: Value) -> Option<u64> {
        let (Strided { stride: stride @ 1.., zeros, exact: true }, Among::Row(row)) = (self.shapes[value], self.among)
        else {
            return None;
        };
        let width = 64 - (stride as u64 * u64::from(row - 1)).leading_zeros();
        (width <= zeros && width < self.function[value].ty.bits())
            .then(|| ((1 << width) - 1) & (u64::MAX << stride.trailing_zeros()))
    }

    fn of_inst(&self, inst: &Inst) -> Shape {
        let shape = |index: usize| self.shapes[inst.args[index]];
        let in_row = self.among != Among::Block;
        match inst.op {
            Op::Binary(op) => self.of_binary(op, inst.args[0], inst.args[1]),
            Op::Compare(op) if self.compares_bases(op, inst.args[0], inst.args[1]) => UNIFORM,
            Op::Escaped => shape(0),
            Op::Select if shape(0).is_uniform() => shape(1).meet(shape(2)),
            Op::Unary(Unary::Truncate) if let Strided { stride, zeros, .. } = shape(0) => {
                if inst.ty == Type::B32 || stride == 0 { strided(stride, zeros, true) } else { Varying }
            }
            Op::Unary(Unary::ZeroExtend | Unary::SignExtend) if let Strided { stride, zeros, .. } = shape(0) => {
                strided(stride, zeros, stride == 0 || self.lane_bits(inst.args[0]).is_some())
            }
            Op::Unary(Unary::WidenOffset) => shape(0),
            Op::Warp(Warp::Ballot | Warp::Reduce(_)) | Op::ActiveLanes if in_row => UNIFORM,
            Op::Warp(Warp::Shuffle) if in_row && shape(2).is_uniform() => UNIFORM,
            Op::Barrier(_) | Op::GroupSum | Op::GroupAny | Op::Row(Row::Any) => UNIFORM,
            Op::Load(Access { space: Space::Local | Space::Generic, .. } | Access { volatile: true, .. }) => Varying,
            Op::Atomic(_) | Op::Clock | Op::Warp(_) | Op::ActiveLanes | Op::Get(_) => Varying,
            _ if inst.args.iter().all(|&arg| self.shapes[arg].is_uniform()) => UNIFORM,
            _ => Varying,
        }
    }

    /// Whether a bound never falls inside a row.
    fn compares_bases(&self, op: Compare, a: Value, b: Value) -> bool {
        let is_strict = matches!(op, Compare::LtU | Compare::LtS);
        let (value, first_on_other_side) = match (op, self.function.as_constant(a), self.function.as_constant(b)) {
            (Compare::Eq | Compare::Ne, ..) | (_, None, None) => return false,
            (_, _, Some(bound)) => (a, bound.wrapping_add((!is_strict).into())),
            (_, Some(bound), _) => (b, bound.wrapping_add(is_strict.into())),
        };
        self.lane_bits(value).is_some_and(|bits| first_on_other_side.trailing_zeros() >= 64 - bits.leading_zeros())
    }

    fn of_binary(&self, op: Binary, a: Value, b: Value) -> Shape {
        let (Strided { stride, zeros, exact }, Strided { stride: b_stride, zeros: b_zeros, exact: b_exact }) =
            (self.shapes[a], self.shapes[b])
        else {
            return Varying;
        };
        let (ty, constant, lane_bits) = (self.function[a].ty, self.function.as_constant(b), self.lane_bits(a));
        let times = |factor: i64| {
            stride.checked_mul(factor).map_or(Varying, |stride| strided(stride, zeros + factor.trailing_zeros(), exact))
        };
        // The bits that b can have set.
        let b_bits = constant.unwrap_or(u64::MAX.unbounded_shl(b_zeros));
        match (op, constant) {
            (Binary::Add, _) => strided(stride + b_stride, zeros.min(b_zeros), exact && b_exact),
            (Binary::Sub, _) => strided(stride - b_stride, zeros.min(b_zeros), exact && b_exact),
            (Binary::Mul, Some(factor)) => times(ty.sign_extend(factor)),
            (Binary::Shl, Some(places @ ..63)) => times(1 << places),
            (Binary::Or | Binary::Xor, None) if stride == 0 && b_stride != 0 => self.of_binary(op, b, a),
            _ if b_stride != 0 => Varying,
            (Binary::Mul, _) if stride == 0 => uniform((zeros + b_zeros).min(64)),
            (Binary::And, _) if stride == 0 || lane_bits.is_some_and(|bits| bits & b_bits == 0) => {
                uniform(zeros.max(b_zeros))
            }
            (Binary::And, Some(mask)) if lane_bits.is_some_and(|bits| bits & !mask == 0) => {
                // Of the base, only what the mask keeps can be set.
                strided(stride, (mask & u64::MAX.unbounded_shl(zeros)).trailing_zeros(), true)
            }
            (Binary::Or | Binary::Xor, _)
                if stride == 0
                    || lane_bits.is_some_and(|bits| bits & b_bits == 0)
                    || b_bits.unbounded_shr(zeros.min(stride.trailing_zeros())) == 0 =>
            {
                strided(stride, zeros.min(b_zeros), exact)
            }
            (Binary::ShrU | Binary::ShrS, Some(places @ ..64)) => match lane_bits {
                _ if stride == 0 => uniform(zeros.saturating_sub(places as u32)),
                Some(bits) if bits >> places == 0 => uniform(zeros.saturating_sub(places as u32)),
                Some(_) if places <= stride.trailing_zeros().into() => {
                    strided(stride >> places, zeros - places as u32, true)
                }
                _ => Varying,
            },
            _ if stride == 0 => UNIFORM,
            _ => Varying,
        }
    }
}
