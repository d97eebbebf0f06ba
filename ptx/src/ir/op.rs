//! What instructions do.

use super::{Slot, Var};
use crate::Argument;

/// Values are untyped bits, as PTX registers are: an operation says whether it reads them as a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    Void,
    Bool,
    B8,
    B16,
    B32,
    B64,
}

impl Type {
    /// The narrowest type that holds `bits` bits.
    pub fn holding(bits: u32) -> Self {
        match bits {
            0..=1 => Self::Bool,
            2..=8 => Self::B8,
            9..=16 => Self::B16,
            17..=32 => Self::B32,
            _ => Self::B64,
        }
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Void => 0,
            Self::Bool => 1,
            Self::B8 => 8,
            Self::B16 => 16,
            Self::B32 => 32,
            Self::B64 => 64,
        }
    }

    pub fn bytes(self) -> u32 {
        self.bits() / 8
    }

    pub fn mask(self) -> u64 {
        u64::MAX.unbounded_shr(64 - self.bits())
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    pub fn sign_extend(self, bits: u64) -> i64 {
        let unused = 64 - self.bits();
        (bits << unused) as i64 >> unused
    }
}

/// The arguments of each operation are listed in brackets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    // These three belong to no block, and can be used anywhere.
    Const(u64),
    /// A register that was read before it was written.
    Undefined,
    Input(Input),

    /// A block's parameter.
    Parameter,
    /// \[replacement]. Left behind by a rewrite, until the uses have been updated.
    Alias,
    Get(Var),
    /// \[value]
    Set(Var),

    /// \[a, b]
    Binary(Binary),
    /// \[a, b]
    Compare(Compare),
    /// \[condition, if true, if false]
    Select,
    /// \[a]
    Unary(Unary),
    /// One, two or three floats of the result's width.
    Float(Float),
    /// \[a, b]
    FloatCompare(FloatCompare),
    /// \[a]
    Convert(Conversion, Rounding),
    /// \[offset]. The generic address of shared or local memory.
    Window(Space),

    /// \[address, offset]. With a count above 1 only [`Op::Extract`] can use the result.
    Load(Access),
    /// \[load]
    Extract(u8),
    /// \[address, offset, values...]
    Store(Access),
    /// \[address, offset, operands...]
    Atomic(Atomic),
    Fence(Scope),
    Clock,

    /// \[member mask, value, lane]. Waits for the members.
    Warp(Warp),
    /// The lanes that execute this together.
    ActiveLanes,
    /// \[barrier number, thread count or 0 for all, predicate]. CUDA's barrier, which exited threads do not hold up.
    Barrier(Barrier),
    /// Every work-item must reach the same one of these.
    GroupBarrier,
    /// The same, but it orders only shared memory.
    SharedBarrier,
    /// \[value]. A [`Op::GroupBarrier`] that also gives the sum over the work-group.
    GroupSum,
    /// \[predicate]. Whether it is true for any work-item. All must reach it, but it orders no memory.
    GroupAny,

    /// \[value]. Marks a use outside the loop that defines the value.
    Escaped,
    Row(Row),
}

/// Operations on vectors of [`Function::width`](super::Function::width) lanes. Any other operation works lane by lane
/// if one of its arguments is a vector, and a scalar serves as a vector of equal lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Row {
    /// \[vector]. Whether any lane is true.
    Any,
    /// \[vector]
    Lane(u8),
    /// \[a scalar for each lane]
    Join,
    /// \[vectors...]. Picks from their lanes, counted through, by this one of the function's permutations.
    Permute(u32),
    /// \[words, the lane that each takes, counted modulo the width]. Only where the target
    /// [picks](crate::Target::picks_lanes).
    Pick,
    /// \[address, offset, zero, mask]. Consecutive elements, aligned as one element is. Idle lanes give zero.
    Load(Space),
    /// \[address, offset, vector, mask]
    Store(Space),
    /// \[address, each lane's offset, zero, mask]
    Gather(Space),
    /// \[address, each lane's offset, vector, mask]
    Scatter(Space),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    Argument(Argument),
    /// The local address of a variable.
    Slot(Slot),
    /// Where dynamic shared memory starts.
    DynamicShared,
    /// Shared memory that no variable of the kernel lies in.
    ReservedShared,

    // CUDA's view, until blocks are mapped onto work-groups.
    Thread(u8),
    Block(u8),
    BlockSize(u8),
    Lane,

    // The device's view.
    LocalId(u8),
    /// The same as `LocalId(0)` in 64 bits, where a back end would not see through a conversion.
    WideLocalId,
    GroupId(u8),
}

/// Shifts by the width or more, and division by zero, give any value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    MulHighU,
    MulHighS,
    DivU,
    DivS,
    RemU,
    /// The sign follows the dividend.
    RemS,
    And,
    Or,
    Xor,
    Shl,
    ShrU,
    ShrS,
    MinU,
    MinS,
    MaxU,
    MaxS,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compare {
    Eq,
    Ne,
    LtU,
    LtS,
    LeU,
    LeS,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    ZeroExtend,
    SignExtend,
    /// A sign extension of an offset into a buffer. Where it is used, it is too far from the limits to wrap within a
    /// row.
    WidenOffset,
    Truncate,
    LeadingZeros,
    CountOnes,
    /// Replaces a subnormal float with zero of the same sign.
    Flush,
    /// The same for the f32 operation that is its argument, whose own operands have been flushed. See
    /// [`Val::flush_by`](super::Val::flush_by).
    FlushResult,
}

/// Rounded to nearest, with subnormals kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Float {
    Add,
    Sub,
    Mul,
    /// These three may be fused with one another.
    LooseAdd,
    LooseSub,
    LooseMul,
    Fma,
    Div,
    Sqrt,
    Neg,
    Abs,
    /// The other operand where one is NaN; either, for zeros of both signs.
    Min,
    Max,
    /// The same, with -0 less than +0.
    Minimum,
    Maximum,
    Round(Rounding),
    /// Into [+0, 1], with NaN becoming 0.
    Saturate,
    /// Within a few units of the last place.
    Tanh,
    /// `ex2.approx.ftz.f32`, until `passes::leaves` spells it out.
    NormalExp2,
    /// `fma.rm.f32` with a whole factor and a constant addend that dominates. Likewise.
    FmaDown,
    /// What is above the floor, and zero for infinity. Only for vectors of 16 lanes.
    Fraction,
    /// The first times two to the floor of the second. Likewise.
    Scale,
    /// As accurate as the device likes.
    Native(Math),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Math {
    Exp2,
    Log2,
    Sin,
    Cos,
    Rsqrt,
    Sqrt,
    Divide,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FloatCompare {
    Eq,
    /// False if either is NaN.
    Ne,
    Lt,
    Le,
    Unordered,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conversion {
    /// Towards zero. Any value, when the float is out of range.
    FloatToSigned,
    FloatToUnsigned,
    /// Clamped, with NaN becoming zero.
    FloatToInteger {
        signed: bool,
    },
    SignedToFloat,
    UnsignedToFloat,
    FloatToFloat,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounding {
    Nearest,
    Zero,
    Down,
    Up,
}

/// Global and generic addresses have 64 bits. Shared and local ones are offsets, of which the low 32 bits count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Generic,
    Global,
    Shared,
    Local,
    /// An offset into the kernel's parameters.
    Parameter,
}

impl Space {
    /// The high half of the generic addresses of shared or local memory. No allocation lies there on any device.
    pub fn window(self) -> u64 {
        if self == Self::Shared { 0x5348_0000 } else { 0x4c4f_0000 }
    }

    pub fn address_type(self) -> Type {
        if matches!(self, Self::Generic | Self::Global) { Type::B64 } else { Type::B32 }
    }
}

/// Aligned to its whole size, except in a vectorised function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub space: Space,
    pub count: u8,
    pub volatile: bool,
}

impl Access {
    /// What no back end may remove or see through.
    pub const VOLATILE_LOCAL: Self = Self { space: Space::Local, count: 1, volatile: true };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Atomic {
    pub op: AtomicOp,
    pub space: Space,
    pub scope: Scope,
    pub acquire: bool,
    pub release: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicOp {
    Load,
    Store,
    Exchange,
    /// \[expected, replacement]
    CompareExchange,
    FloatAdd,
    /// Add, a bitwise operation, a minimum or a maximum.
    Integer(Binary),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Warp,
    Block,
    Device,
    System,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Warp {
    /// The 32-bit value of the given lane.
    Shuffle,
    /// A bit for each lane whose predicate is true. Lanes outside the mask may be among them.
    Ballot,
    /// Over all lanes that execute it, whatever the mask.
    Reduce(Binary),
    Sync,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Barrier {
    Sync,
    /// Counts, but does not wait.
    Arrive,
    /// Waits, and gives the number of threads whose predicate is true.
    Count,
}

impl Op {
    pub fn is_placeless(self) -> bool {
        matches!(self, Self::Const(_) | Self::Undefined | Self::Input(_))
    }

    /// Whether it must run even if its result is unused.
    pub fn has_effect(self) -> bool {
        match self {
            Self::Load(access) => access.volatile,
            Self::Set(_) | Self::Store(_) | Self::Atomic(_) | Self::Fence(_) | Self::Warp(_) => true,
            Self::Barrier(_)
            | Self::GroupBarrier
            | Self::SharedBarrier
            | Self::GroupSum
            | Self::GroupAny
            | Self::Row(Row::Store(_) | Row::Scatter(_)) => true,
            _ => false,
        }
    }

    /// The space that it reads or writes.
    pub fn space(self) -> Option<Space> {
        match self {
            Self::Load(access) | Self::Store(access) => Some(access.space),
            Self::Atomic(atomic) => Some(atomic.space),
            Self::Row(Row::Load(space) | Row::Store(space) | Row::Gather(space) | Row::Scatter(space)) => Some(space),
            _ => None,
        }
    }

    /// What it does and where, if it is an access that other threads are meant to see.
    pub fn exchange(self) -> Option<(AtomicOp, Space)> {
        match self {
            Self::Atomic(atomic) => Some((atomic.op, atomic.space)),
            Self::Load(Access { space, volatile: true, .. }) => Some((AtomicOp::Load, space)),
            Self::Store(Access { space, volatile: true, .. }) => Some((AtomicOp::Store, space)),
            _ => None,
        }
    }

    pub fn in_space(self, space: Space) -> Self {
        match self {
            Self::Load(access) => Self::Load(Access { space, ..access }),
            Self::Store(access) => Self::Store(Access { space, ..access }),
            Self::Atomic(atomic) => Self::Atomic(Atomic { space, ..atomic }),
            other => other,
        }
    }
}
