//! Integer and float operations.

use super::Emitter;
use super::writer::Kind;
use crate::WorkItems;
use crate::ir::*;
use rspirv::spirv::{Decoration, FPRoundingMode, Op as Spirv, OpenclStd100Op as CLOp, Word};

/// SPIR-V has an operation as an instruction, or OpenCL's library has it as a function.
enum Spelling {
    Core(Spirv),
    Library(CLOp),
}

use Spelling::{Core, Library};

impl Emitter<'_> {
    fn apply(&mut self, spelling: Spelling, result: Kind, args: &[Value], as_float: bool) -> Word {
        let (args, ty) = (self.operands(args, as_float), self.w.ty(result));
        match spelling {
            Core(op) => self.w.of_ids(op, ty, &args),
            Library(function) => self.w.call(function, ty, &args),
        }
    }

    pub(super) fn binary(&mut self, op: Binary, inst: &Inst) -> Word {
        let spelling = match op {
            Binary::And if inst.ty == Type::Bool => Core(Spirv::LogicalAnd),
            Binary::Or if inst.ty == Type::Bool => Core(Spirv::LogicalOr),
            Binary::Xor if inst.ty == Type::Bool => Core(Spirv::LogicalNotEqual),
            Binary::Add => Core(Spirv::IAdd),
            Binary::Sub => Core(Spirv::ISub),
            Binary::Mul => Core(Spirv::IMul),
            Binary::MulHighU => Library(CLOp::u_mul_hi),
            Binary::MulHighS => Library(CLOp::s_mul_hi),
            Binary::DivU => Core(Spirv::UDiv),
            Binary::DivS => Core(Spirv::SDiv),
            Binary::RemU => Core(Spirv::UMod),
            Binary::RemS => Core(Spirv::SRem),
            Binary::And => Core(Spirv::BitwiseAnd),
            Binary::Or => Core(Spirv::BitwiseOr),
            Binary::Xor => Core(Spirv::BitwiseXor),
            Binary::Shl => Core(Spirv::ShiftLeftLogical),
            Binary::ShrU => Core(Spirv::ShiftRightLogical),
            Binary::ShrS => Core(Spirv::ShiftRightArithmetic),
            Binary::MinU => Library(CLOp::u_min),
            Binary::MinS => Library(CLOp::s_min),
            Binary::MaxU => Library(CLOp::u_max),
            Binary::MaxS => Library(CLOp::s_max),
        };
        self.apply(spelling, Kind::Integer(inst.ty), &inst.args, false)
    }

    pub(super) fn compare(&mut self, op: Compare, inst: &Inst) -> Word {
        let op = match op {
            Compare::Eq => Spirv::IEqual,
            Compare::Ne => Spirv::INotEqual,
            Compare::LtU => Spirv::ULessThan,
            Compare::LtS => Spirv::SLessThan,
            Compare::LeU => Spirv::ULessThanEqual,
            Compare::LeS => Spirv::SLessThanEqual,
        };
        self.apply(Core(op), Kind::Integer(Type::Bool), &inst.args, false)
    }

    pub(super) fn select(&mut self, value: Value, inst: &Inst) -> Word {
        let (condition, arms, ty) =
            (self.integer(inst.args[0]), self.operands(&inst.args[1..], self.is_float[value]), self.type_of(value));
        self.w.of_ids(Spirv::Select, ty, &[condition, arms[0], arms[1]])
    }

    pub(super) fn unary(&mut self, op: Unary, inst: &Inst) -> Word {
        let spelling = match op {
            Unary::ZeroExtend | Unary::Truncate => Core(Spirv::UConvert),
            Unary::SignExtend | Unary::WidenOffset => Core(Spirv::SConvert),
            Unary::LeadingZeros => Library(CLOp::clz),
            Unary::CountOnes => Core(Spirv::BitCount),
            Unary::Flush | Unary::FlushResult => return self.flush(inst.args[0], inst.ty),
        };
        self.apply(spelling, Kind::Integer(inst.ty), &inst.args, false)
    }

    fn flush(&mut self, value: Value, ty: Type) -> Word {
        let (kind, bits) = (Kind::Integer(ty), self.integer(value));
        let [integer, float, boolean] = [kind, Kind::Float(ty), Kind::Integer(Type::Bool)].map(|kind| self.w.ty(kind));
        let [zero, exponent_mask, sign_mask] =
            [0, ty.infinity(), ty.sign_bit()].map(|bits| self.w.constant(kind, bits));
        let exponent = self.w.of_ids(Spirv::BitwiseAnd, integer, &[bits, exponent_mask]);
        let is_subnormal = self.w.of_ids(Spirv::IEqual, boolean, &[exponent, zero]);
        let sign = self.w.of_ids(Spirv::BitwiseAnd, integer, &[bits, sign_mask]);
        let flushed = self.w.of_ids(Spirv::Select, integer, &[is_subnormal, sign, bits]);
        self.w.of_ids(Spirv::Bitcast, float, &[flushed])
    }

    fn saturate(&mut self, value: Value, ty: Type) -> Word {
        let (kind, value) = (Kind::Float(ty), self.operand(value, true));
        let (float, boolean) = (self.w.ty(kind), self.w.ty(Kind::Integer(Type::Bool)));
        let one = (ty.infinity() >> 1) & ty.infinity();
        [(Spirv::FOrdGreaterThan, 0), (Spirv::FOrdLessThan, one)].into_iter().fold(
            value,
            |value, (is_inside, bound)| {
                let bound = self.w.constant(kind, bound);
                let is_inside = self.w.of_ids(is_inside, boolean, &[value, bound]);
                self.w.of_ids(Spirv::Select, float, &[is_inside, value, bound])
            },
        )
    }

    /// An instruction of AVX-512, by LLVM's name for it.
    fn wide_float(&mut self, op: Float, inst: &Inst) -> Word {
        // The immediates of x86: how to round, and whether to keep quiet about it.
        const DOWN: u32 = 9;
        const USUAL: u32 = 4;
        let (floats, args) = (self.w.ty(Kind::Float(Type::B32)), self.operands(&inst.args, true));
        let [word, short] = [Type::B32, Type::B16].map(|ty| self.in_part(None, |this| this.w.ty(Kind::Integer(ty))));
        let all_lanes = (short, self.in_part(None, |this| this.w.constant(Kind::Integer(Type::B16), 0xffff)));
        let ([down, usual], arg) =
            ([DOWN, USUAL].map(|mode| (word, self.w.word(mode))), |index: usize| (floats, args[index]));
        let (name, operands) = match op {
            Float::Fraction => ("mask.reduce", vec![arg(0), down, arg(0), all_lanes, usual]),
            Float::Scale => ("mask.scalef", vec![arg(0), arg(1), arg(0), all_lanes, usual]),
            _ => ("vfmadd", vec![arg(0), arg(1), arg(2), down]),
        };
        let (types, ids): (Vec<_>, Vec<_>) = operands.into_iter().unzip();
        let function = self.w.import(format!("llvm.x86.avx512.{name}.ps.512"), floats, &types);
        self.w.of_ids(Spirv::FunctionCall, floats, &[vec![function], ids].concat())
    }

    /// A comparison that picks its second operand over a NaN is one instruction on a CPU.
    fn extremum(&mut self, op: Float, inst: &Inst) -> Word {
        let (float, boolean) = (self.w.ty(Kind::Float(inst.ty)), self.w.ty(Kind::Integer(Type::Bool)));
        let [a, b] = [0, 1].map(|index| self.operand(inst.args[index], true));
        let wins = if op == Float::Min { Spirv::FOrdLessThan } else { Spirv::FOrdGreaterThan };
        let a_wins = self.w.of_ids(wins, boolean, &[a, b]);
        let winner = self.w.of_ids(Spirv::Select, float, &[a_wins, a, b]);
        let b_is_nan = self.w.of_ids(Spirv::FUnordNotEqual, boolean, &[b, b]);
        self.w.of_ids(Spirv::Select, float, &[b_is_nan, a, winner])
    }

    pub(super) fn float_arithmetic(&mut self, op: Float, inst: &Inst) -> Word {
        let spelling = match op {
            Float::Add | Float::LooseAdd => Core(Spirv::FAdd),
            Float::Sub | Float::LooseSub => Core(Spirv::FSub),
            Float::Mul | Float::LooseMul => Core(Spirv::FMul),
            Float::Div => Core(Spirv::FDiv),
            Float::Neg => Core(Spirv::FNegate),
            Float::Fma => Library(CLOp::fma),
            Float::Sqrt => Library(CLOp::sqrt),
            Float::Abs => Library(CLOp::fabs),
            Float::Min | Float::Max if self.target.work_items == WorkItems::Looped => return self.extremum(op, inst),
            Float::Min | Float::Minimum => Library(CLOp::fmin),
            Float::Max | Float::Maximum => Library(CLOp::fmax),
            Float::Round(Rounding::Nearest) => Library(CLOp::rint),
            Float::Round(Rounding::Zero) => Library(CLOp::trunc),
            Float::Round(Rounding::Down) => Library(CLOp::floor),
            Float::Round(Rounding::Up) => Library(CLOp::ceil),
            Float::Tanh => Library(CLOp::tanh),
            Float::Native(Math::Exp2) => Library(CLOp::native_exp2),
            Float::Native(Math::Log2) => Library(CLOp::native_log2),
            Float::Native(Math::Sin) => Library(CLOp::native_sin),
            Float::Native(Math::Cos) => Library(CLOp::native_cos),
            Float::Native(Math::Rsqrt) => Library(CLOp::native_rsqrt),
            Float::Native(Math::Sqrt) => Library(CLOp::native_sqrt),
            Float::Native(Math::Divide) => Library(CLOp::native_divide),
            Float::NormalExp2 | Float::FmaDown | Float::Fraction | Float::Scale => return self.wide_float(op, inst),
            Float::Saturate => return self.saturate(inst.args[0], inst.ty),
        };
        self.apply(spelling, Kind::Float(inst.ty), &inst.args, true)
    }

    pub(super) fn float_compare(&mut self, op: FloatCompare, inst: &Inst) -> Word {
        let op = match op {
            FloatCompare::Eq => Spirv::FOrdEqual,
            FloatCompare::Ne => Spirv::FOrdNotEqual,
            FloatCompare::Lt => Spirv::FOrdLessThan,
            FloatCompare::Le => Spirv::FOrdLessThanEqual,
            FloatCompare::Unordered if inst.args[0] == inst.args[1] => Spirv::FUnordNotEqual,
            FloatCompare::Unordered => Spirv::Unordered,
        };
        let (boolean, ids) = (self.w.ty(Kind::Integer(Type::Bool)), [0, 1].map(|side| self.compared(inst.args[side])));
        self.w.of_ids(op, boolean, &ids)
    }

    /// Intel's GPU compiler spends an instruction on `fabs`, and none on this, which compares the same.
    fn compared(&mut self, value: Value) -> Word {
        let Inst { op, ty, ref args } = self.function[value];
        if op != Op::Float(Float::Abs) || !self.target.is_native {
            return self.operand(value, true);
        }
        let (float, boolean) = (self.w.ty(Kind::Float(ty)), self.w.ty(Kind::Integer(Type::Bool)));
        let (signed, zero) = (self.operand(args[0], true), self.w.constant(Kind::Float(ty), 0));
        let is_negative = self.w.of_ids(Spirv::FOrdLessThan, boolean, &[signed, zero]);
        let negated = self.w.of_ids(Spirv::FNegate, float, &[signed]);
        self.w.of_ids(Spirv::Select, float, &[is_negative, negated, signed])
    }

    pub(super) fn convert(&mut self, conversion: Conversion, rounding: Rounding, value: Value, inst: &Inst) -> Word {
        let (op, from_float) = match conversion {
            Conversion::FloatToSigned | Conversion::FloatToInteger { signed: true } => (Spirv::ConvertFToS, true),
            Conversion::FloatToUnsigned | Conversion::FloatToInteger { signed: false } => (Spirv::ConvertFToU, true),
            Conversion::SignedToFloat => (Spirv::ConvertSToF, false),
            Conversion::UnsignedToFloat => (Spirv::ConvertUToF, false),
            Conversion::FloatToFloat => (Spirv::FConvert, true),
        };
        let id = self.apply(Core(op), Kind::scalar(inst.ty, self.is_float[value]), &inst.args, from_float);
        if let Conversion::FloatToInteger { .. } = conversion {
            self.w.module.decorate(id, Decoration::SaturatedConversion, []);
        }
        let mode = match rounding {
            Rounding::Zero if self.is_float[value] => FPRoundingMode::RTZ,
            Rounding::Down => FPRoundingMode::RTN,
            Rounding::Up => FPRoundingMode::RTP,
            _ => return id,
        };
        self.w.module.decorate(id, Decoration::FPRoundingMode, [mode.into()]);
        id
    }
}
