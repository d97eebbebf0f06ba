//! Bounds on an f32, where the instructions that made it show some.

use super::prelude::*;

/// The value is no NaN, and lies between these.
#[derive(Clone, Copy)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

const ANY: Interval = Interval { low: f64::NEG_INFINITY, high: f64::INFINITY };

impl Interval {
    pub fn of(value: Val) -> Option<Self> {
        Self::within(value, 6).filter(|_| value.ty == B32)
    }

    fn within(value: Val, depth: u32) -> Option<Self> {
        let arg = |index| Self::within(value.arg(index), depth.checked_sub(1)?);
        let (low, high) = match value.op() {
            Op::Const(bits) => Some(f64::from(f32::from_bits(bits as u32))).filter(|x| !x.is_nan()).map(|x| (x, x))?,
            Op::Float(Float::Saturate) => (0.0, 1.0),
            Op::Unary(Unary::Flush) => arg(0).map(|x| (x.low.min(0.0), x.high.max(0.0)))?,
            Op::Float(Float::Neg) => arg(0).map(|x| (-x.high, -x.low))?,
            Op::Float(Float::Round(_)) => arg(0).map(|x| (x.low.floor(), x.high.ceil()))?,
            // These pass over a NaN.
            Op::Float(op @ (Float::Min | Float::Max)) => {
                let (a, b, pick) = (arg(0).unwrap_or(ANY), arg(1)?, if op == Float::Min { f64::min } else { f64::max });
                (pick(a.low, b.low), pick(a.high, b.high))
            }
            // The greater of a value and a bound.
            Op::Select if is_maximum(value) => (arg(2)?.low, arg(1).unwrap_or(ANY).high.max(arg(2)?.high)),
            _ => return None,
        };
        Some(Self { low, high })
    }
}

fn is_maximum(select: Val) -> bool {
    let condition = select.arg(0);
    condition.op() == Op::FloatCompare(crate::ir::FloatCompare::Lt)
        && [condition.arg(0).id, condition.arg(1).id] == [select.arg(2).id, select.arg(1).id]
}
