//! Values that build instructions when they are combined. Integers stand for constants of the other operand's type.

use super::*;

#[derive(Clone, Copy)]
pub struct Val<'b> {
    pub b: &'b Builder,
    pub id: Value,
    pub ty: Type,
}

pub trait IntoVal<'b>: Copy {
    fn beside(self, other: Val<'b>) -> Val<'b>;
}

impl<'b> IntoVal<'b> for Val<'b> {
    fn beside(self, _: Self) -> Self {
        self
    }
}

impl<'b> IntoVal<'b> for u64 {
    fn beside(self, other: Val<'b>) -> Val<'b> {
        other.b.constant(other.ty, self)
    }
}

impl<'b> IntoVal<'b> for f64 {
    fn beside(self, other: Val<'b>) -> Val<'b> {
        other.b.float(other.ty, self)
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident),*) => {$(
        impl<'b, T: IntoVal<'b>> std::ops::$name<T> for Val<'b> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(Binary::$op, other)
            }
        }
    )*};
}

operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div DivU, Rem rem RemU);
operators!(BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Shl shl Shl, Shr shr ShrU);

impl std::ops::Not for Val<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.binary(Binary::Xor, u64::MAX)
    }
}

impl std::ops::Neg for Val<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.like(0).binary(Binary::Sub, self)
    }
}

macro_rules! methods {
    ($($method:ident => $family:ident($op:expr)),* $(,)?) => {$(
        pub fn $method(self, other: impl IntoVal<'b>) -> Self {
            self.$family($op, other)
        }
    )*};
}

impl<'b> Val<'b> {
    methods! {
        sar => binary(Binary::ShrS),
        min_u => binary(Binary::MinU),
        min_s => binary(Binary::MinS),
        max_u => binary(Binary::MaxU),
        max_s => binary(Binary::MaxS),
        eq => compare(Compare::Eq),
        ne => compare(Compare::Ne),
        lt_u => compare(Compare::LtU),
        lt_s => compare(Compare::LtS),
        le_u => compare(Compare::LeU),
        le_s => compare(Compare::LeS),
        fadd => float_binary(Float::Add),
        fsub => float_binary(Float::Sub),
        fmul => float_binary(Float::Mul),
        fdiv => float_binary(Float::Div),
        fmin => float_binary(Float::Min),
        fmax => float_binary(Float::Max),
        feq => float_compare(FloatCompare::Eq),
        flt => float_compare(FloatCompare::Lt),
        fle => float_compare(FloatCompare::Le),
    }

    /// A constant of this value's type.
    pub fn like(self, constant: impl IntoVal<'b>) -> Self {
        constant.beside(self)
    }

    pub fn op(self) -> Op {
        self.b.function()[self.id].op
    }

    pub fn arg(self, index: usize) -> Self {
        let arg = self.b.function()[self.id].args[index];
        self.b.val(arg)
    }

    pub fn as_constant(self) -> Option<u64> {
        self.b.function().as_constant(self.id)
    }

    pub fn binary(self, op: Binary, other: impl IntoVal<'b>) -> Self {
        let other = other.beside(self);
        let is_shift = matches!(op, Binary::Shl | Binary::ShrU | Binary::ShrS);
        self.b.op(Op::Binary(op), self.ty, &[self, if is_shift { other.resize(self.ty) } else { other }])
    }

    pub fn compare(self, op: Compare, other: impl IntoVal<'b>) -> Self {
        self.b.op(Op::Compare(op), Type::Bool, &[self, other.beside(self)])
    }

    pub fn gt_u(self, other: impl IntoVal<'b>) -> Self {
        other.beside(self).lt_u(self)
    }

    pub fn is_negative(self) -> Self {
        self.lt_s(0)
    }

    /// Whether any of these bits is set.
    pub fn has(self, bits: impl IntoVal<'b>) -> Self {
        (self & bits).ne(0)
    }

    pub fn select(self, then: Self, otherwise: impl IntoVal<'b>) -> Self {
        self.b.op(Op::Select, then.ty, &[self, then, otherwise.beside(then)])
    }

    /// This value, except where the condition holds.
    pub fn unless(self, condition: Self, instead: impl IntoVal<'b>) -> Self {
        condition.select(instead.beside(self), self)
    }

    pub fn unary(self, op: Unary) -> Self {
        self.b.op(Op::Unary(op), self.ty, &[self])
    }

    /// Truncates or extends. True becomes 1, or all ones when signed.
    pub fn extend(self, ty: Type, signed: bool) -> Self {
        let op = match ty.cmp(&self.ty) {
            std::cmp::Ordering::Equal => return self,
            _ if self.ty == Type::Bool => {
                return self.select(self.b.constant(ty, if signed { u64::MAX } else { 1 }), 0);
            }
            _ if ty == Type::Bool => return self.has(1),
            std::cmp::Ordering::Less => Unary::Truncate,
            _ if signed => Unary::SignExtend,
            _ => Unary::ZeroExtend,
        };
        self.b.op(Op::Unary(op), ty, &[self])
    }

    pub fn resize(self, ty: Type) -> Self {
        self.extend(ty, false)
    }

    /// Piece number `index`, from the low end, when this is cut into pieces of type `ty`.
    pub fn part(self, ty: Type, index: u32) -> Self {
        (self >> u64::from(index * ty.bits())).resize(ty)
    }

    /// Joins pieces of one type, the low one first.
    pub fn pack(parts: &[Self]) -> Self {
        let bits = parts[0].ty.bits();
        let ty = Type::holding(bits * parts.len() as u32);
        parts
            .iter()
            .zip(0..)
            .skip(1)
            .fold(parts[0].resize(ty), |low, (part, index)| low | part.resize(ty) << u64::from(index * bits))
    }

    /// The same value, in a form that a back end cannot see through.
    pub fn hidden(self) -> Self {
        self ^ self.b.argument(crate::Argument::Zero).resize(self.ty)
    }

    pub fn clamp_s(self, low: i64, high: i64) -> Self {
        self.max_s(low as u64).min_s(high as u64)
    }

    pub fn float(self, op: Float) -> Self {
        self.b.op(Op::Float(op), self.ty, &[self])
    }

    pub fn float_binary(self, op: Float, other: impl IntoVal<'b>) -> Self {
        self.b.op(Op::Float(op), self.ty, &[self, other.beside(self)])
    }

    pub fn float_compare(self, op: FloatCompare, other: impl IntoVal<'b>) -> Self {
        self.b.op(Op::FloatCompare(op), Type::Bool, &[self, other.beside(self)])
    }

    pub fn fgt(self, other: impl IntoVal<'b>) -> Self {
        other.beside(self).flt(self)
    }

    pub fn fma(self, factor: impl IntoVal<'b>, addend: impl IntoVal<'b>) -> Self {
        self.b.op(Op::Float(Float::Fma), self.ty, &[self, factor.beside(self), addend.beside(self)])
    }

    pub fn fneg(self) -> Self {
        self.float(Float::Neg)
    }

    pub fn fabs(self) -> Self {
        self.float(Float::Abs)
    }

    pub fn is_nan(self) -> Self {
        self.float_compare(FloatCompare::Unordered, self)
    }

    pub fn is_finite(self) -> Self {
        self.fabs().flt(f64::INFINITY)
    }

    /// The sign bit alone.
    pub fn sign(self) -> Self {
        self & self.ty.sign_bit()
    }

    /// All but the sign bit.
    pub fn magnitude(self) -> Self {
        self & !self.ty.sign_bit()
    }

    pub fn flush(self) -> Self {
        self.unary(Unary::Flush)
    }

    /// Flushes an f32 result, given twice that result. What would be too small with a full significand goes, even if
    /// as a subnormal it rounded up to the smallest normal.
    pub fn flush_by(self, doubled: Self) -> Self {
        self.unless(doubled.fabs().flt(2.0 * f64::from(f32::MIN_POSITIVE)), self.sign())
    }

    pub fn flush_if(self, ftz: bool) -> Self {
        if ftz { self.flush() } else { self }
    }

    pub fn convert(self, conversion: Conversion, rounding: Rounding, ty: Type) -> Self {
        self.b.op(Op::Convert(conversion, rounding), ty, &[self])
    }

    /// The nearest float of another width.
    pub fn to_float(self, ty: Type) -> Self {
        if ty == self.ty { self } else { self.convert(Conversion::FloatToFloat, Rounding::Nearest, ty) }
    }

    pub fn signed_to_f32(self) -> Self {
        self.convert(Conversion::SignedToFloat, Rounding::Nearest, Type::B32)
    }

    /// Towards zero. The float must be in range.
    pub fn float_to_s32(self) -> Self {
        self.convert(Conversion::FloatToSigned, Rounding::Zero, Type::B32)
    }
}

impl Type {
    /// The bits of the fraction, in the IEEE float of this width.
    pub fn fraction_bits(self) -> u64 {
        match self {
            Self::B16 => 10,
            Self::B32 => 23,
            _ => 52,
        }
    }

    /// The bits of positive infinity, which are those of the exponent.
    pub fn infinity(self) -> u64 {
        (self.sign_bit() - 1) >> self.fraction_bits() << self.fraction_bits()
    }
}
