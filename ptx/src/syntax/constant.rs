//! Literals and constant expressions.

use super::tree::Operand;
use crate::error::{Result, invalid};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOperator {
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    Less,
    Greater,
    LessOrEqual,
    GreaterOrEqual,
    Equal,
    NotEqual,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
}

use BinaryOperator::*;

impl BinaryOperator {
    /// Higher binds tighter, as in C.
    pub fn precedence(self) -> u8 {
        match self {
            Multiply | Divide | Remainder => 9,
            Add | Subtract => 8,
            ShiftLeft | ShiftRight => 7,
            Less | Greater | LessOrEqual | GreaterOrEqual => 6,
            Equal | NotEqual => 5,
            BitAnd => 4,
            BitXor => 3,
            BitOr => 2,
            And => 1,
            Or => 0,
        }
    }

    fn compare<T: PartialOrd>(self, a: T, b: T) -> Option<Operand> {
        let holds = match self {
            Less => a < b,
            Greater => a > b,
            LessOrEqual => a <= b,
            GreaterOrEqual => a >= b,
            Equal => a == b,
            NotEqual => a != b,
            _ => return None,
        };
        Some(Operand::Signed(holds.into()))
    }

    pub fn apply(self, left: Operand, right: Operand) -> Result<Operand> {
        match (left, right) {
            (Operand::Double(_), _) | (_, Operand::Double(_)) => self.on_floats(left.to_f64()?, right.to_f64()?),
            _ => self.on_integers(left, right),
        }
    }

    fn on_floats(self, a: f64, b: f64) -> Result<Operand> {
        Ok(Operand::Double(match self {
            Multiply => a * b,
            Divide => a / b,
            Add => a + b,
            Subtract => a - b,
            _ => return self.compare(a, b).ok_or_else(|| invalid!("this operator needs integers")),
        }))
    }

    fn on_integers(self, left: Operand, right: Operand) -> Result<Operand> {
        let (a, b) = (unsigned(left)?, unsigned(right)?);
        let is_signed = |operand| matches!(operand, Operand::Signed(_));
        let signed = is_signed(left) && (is_signed(right) || matches!(self, ShiftLeft | ShiftRight));
        if let Some(truth) = if signed { self.compare(a as i64, b as i64) } else { self.compare(a, b) } {
            return Ok(truth);
        }
        let bits = match self {
            Divide | Remainder if b == 0 => return Err(invalid!("division by zero in a constant")),
            Divide if signed => (a as i64).wrapping_div(b as i64) as u64,
            Divide => a / b,
            Remainder => a % b,
            Multiply => a.wrapping_mul(b),
            Add => a.wrapping_add(b),
            Subtract => a.wrapping_sub(b),
            ShiftLeft => a.unbounded_shl(b as u32),
            ShiftRight if signed => (a as i64).unbounded_shr(b as u32) as u64,
            ShiftRight => a.unbounded_shr(b as u32),
            BitAnd => a & b,
            BitXor => a ^ b,
            BitOr => a | b,
            And => u64::from(a != 0 && b != 0),
            _ => u64::from(a != 0 || b != 0),
        };
        Ok(if signed { Operand::Signed(bits as i64) } else { Operand::Unsigned(bits) })
    }
}

pub fn literal(text: &str) -> Result<Operand> {
    let integer = |digits: &str, radix| {
        let plain = digits.trim_end_matches(['U', 'u']);
        let value = u64::from_str_radix(plain, radix).ok()?;
        let signed = i64::try_from(value).ok().filter(|_| plain.len() == digits.len());
        Some(signed.map_or(Operand::Unsigned(value), Operand::Signed))
    };
    match text.as_bytes() {
        [b'0', b'f' | b'F', digits @ ..] if digits.len() == 8 => {
            u32::from_str_radix(&text[2..], 16).ok().map(Operand::Single)
        }
        [b'0', b'd' | b'D', digits @ ..] if digits.len() == 16 => {
            u64::from_str_radix(&text[2..], 16).ok().map(|bits| Operand::Double(f64::from_bits(bits)))
        }
        [b'0', b'x' | b'X', ..] => integer(&text[2..], 16),
        [b'0', b'b' | b'B', ..] => integer(&text[2..], 2),
        bytes if bytes.iter().any(|byte| matches!(byte, b'.' | b'e' | b'E')) => text.parse().ok().map(Operand::Double),
        [b'0', ..] => integer(text, 8),
        _ => integer(text, 10),
    }
    .ok_or_else(|| invalid!("`{text:.60}` is not a number of at most 64 bits"))
}

pub fn unsigned(operand: Operand) -> Result<u64> {
    operand.to_u64().ok_or_else(|| invalid!("expected an integer constant"))
}

pub fn cast(ty: &str, operand: Operand) -> Result<Operand> {
    match ty {
        "s64" => Ok(Operand::Signed(unsigned(operand)? as i64)),
        "u64" => Ok(Operand::Unsigned(unsigned(operand)?)),
        _ => Err(invalid!("a constant can be cast only to .s64 or .u64")),
    }
}

impl Operand {
    pub fn to_u64(self) -> Option<u64> {
        match self {
            Self::Signed(value) => Some(value as u64),
            Self::Unsigned(value) => Some(value),
            _ => None,
        }
    }

    fn to_f64(self) -> Result<f64> {
        match self {
            Self::Signed(value) => Ok(value as f64),
            Self::Unsigned(value) => Ok(value as f64),
            Self::Single(bits) => Ok(f32::from_bits(bits).into()),
            Self::Double(value) => Ok(value),
            _ => Err(invalid!("expected a constant")),
        }
    }

    /// The bits of this constant as a value of type `ty`.
    pub fn to_bits(self, ty: super::Scalar) -> Result<u64> {
        use super::Scalar;
        Ok(match (self, self.to_u64(), ty.bits()) {
            (_, Some(value), 1) => u64::from(value != 0),
            (_, Some(value), _) if ty != Scalar::F32 && ty != Scalar::F64 => value,
            (Self::Single(bits), _, 32) => bits.into(),
            (_, _, 16) if ty == Scalar::BF16 => half::bf16::from_f64(self.to_f64()?).to_bits().into(),
            (_, _, 16) => half::f16::from_f64(self.to_f64()?).to_bits().into(),
            (_, _, 32) => (self.to_f64()? as f32).to_bits().into(),
            (_, _, 64) => self.to_f64()?.to_bits(),
            _ => return Err(invalid!("expected an integer constant")),
        })
    }
}
