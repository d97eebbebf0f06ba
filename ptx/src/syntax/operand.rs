//! Reads operands: resolves names, gathers lists and evaluates expressions.

use super::Scalar;
use super::constant::{BinaryOperator, unsigned};
use super::reader::Reader;
use super::scope::{Binding, Reference};
use super::tree::*;
use crate::error::{Result, invalid};

impl<'a> Reader<'a> {
    pub fn push(&mut self, operand: Operand) {
        self.pending.push(operand);
    }

    pub(super) fn take_pending(&mut self, len: u32) -> Span {
        let start = self.function.operands.len() as u32;
        let first = self.pending.len() - len as usize;
        self.function.operands.extend_from_slice(&self.pending[first..]);
        self.pending.truncate(first);
        Span { start, len }
    }

    pub fn list(&mut self, bracket: Bracket, count: u32) -> Operand {
        match self.pending.last() {
            // Brackets around a constant only group it.
            Some(&constant)
                if bracket == Bracket::Round
                    && count == 1
                    && !matches!(constant, Operand::Name(..) | Operand::List(..)) =>
            {
                self.pending.pop();
                constant
            }
            _ => Operand::List(bracket, self.take_pending(count)),
        }
    }

    fn list_of(&mut self, bracket: Bracket, items: impl IntoIterator<Item = Operand>) -> Operand {
        let start = self.function.operands.len() as u32;
        self.function.operands.extend(items);
        Operand::List(bracket, Span { start, len: self.function.operands.len() as u32 - start })
    }

    pub fn predicate(&mut self, word: &'a str) -> Result<u32> {
        match self.name(word)? {
            Operand::Name(Name::Register(Scalar::PRED, number), _) => Ok(number),
            _ => Err(invalid!("`{word}` is not a declared predicate")),
        }
    }

    pub fn name(&mut self, word: &'a str) -> Result<Operand> {
        let dot = word.bytes().position(|byte| byte == b'.');
        let (stem, suffix) = dot.map_or((word, None), |dot| (&word[..dot], Some(&word[dot + 1..])));
        if let Some((binding, number)) = self.scopes.find(stem) {
            return self.bound_name(binding, number, suffix);
        }
        let name = match self.symbols.get(word) {
            Some(&symbol) => Name::Symbol(symbol),
            None if word == "_" => Name::Sink,
            None if word == "WARP_SZ" => return Ok(Operand::Signed(32)),
            None if crate::lower::is_special_register(stem) => Name::Special(self.mnemonic(word)),
            None if self.initialiser_start.is_some() => Name::Symbol(self.symbol(word)),
            None if self.scopes.is_empty() => return Err(invalid!("`{word}` is not declared")),
            None => {
                let index = self.function.label_references.len() as u32;
                self.function.label_references.push(0);
                self.scopes.refer_to_label(Reference { name: word, at: self.at, index });
                Name::Label(index)
            }
        };
        Ok(Operand::Name(name, 0))
    }

    fn bound_name(&mut self, binding: Binding, number: u32, suffix: Option<&str>) -> Result<Operand> {
        let vector = u32::from(binding.vector);
        let component = |index: u32| match binding.name {
            Name::Register(ty, first) => {
                Operand::Name(Name::Register(ty, first + (number * vector + index) * ty.bits().div_ceil(64)), 0)
            }
            other => Operand::Name(other, 0),
        };
        let Some(suffix) = suffix else {
            return Ok(if vector == 1 {
                component(0)
            } else {
                self.list_of(Bracket::Curly, (0..vector).map(component))
            });
        };
        let index = ["x", "y", "z", "w", "r", "g", "b", "a"].iter().position(|&letter| letter == suffix);
        match (index, suffix.split_at(1)) {
            (Some(index), _) if vector > 1 && (index as u32 % 4) < vector => Ok(component(index as u32 % 4)),
            (None, (part @ ("b" | "h"), digits))
                if digits.len() <= 4 && digits.bytes().all(|d| matches!(d, b'0'..=b'7')) =>
            {
                let digits = digits.bytes().fold(1, |sum, digit| sum << 4 | u64::from(digit - b'0'));
                let bits = if part == "b" { 8 } else { 16 };
                Ok(self.list_of(Bracket::Selector, [component(0), Operand::Unsigned(bits), Operand::Unsigned(digits)]))
            }
            _ => Err(invalid!("this register has no part `.{suffix}`")),
        }
    }

    pub fn prefix(&mut self, sign: Bracket, operand: Operand) -> Result<Operand> {
        Ok(match (sign, operand) {
            (_, Operand::Name(Name::Register(..), 0) | Operand::List(Bracket::Selector, _)) => {
                self.list_of(sign, [operand])
            }
            (Bracket::Not, _) => Operand::Signed((unsigned(operand)? == 0).into()),
            (_, Operand::Single(bits)) => Operand::Single(bits ^ 1 << 31),
            (_, Operand::Double(value)) => Operand::Double(-value),
            _ => BinaryOperator::Subtract.apply(Operand::Signed(0), operand)?,
        })
    }

    /// Evaluates `first op a op b ...` by precedence.
    pub fn chain(&mut self, first: Operand, rest: &[(BinaryOperator, Operand)]) -> Result<Operand> {
        let mut waiting = smallvec::SmallVec::<[(Operand, BinaryOperator); 2]>::new();
        let mut right = first;
        for next in rest.iter().map(Some).chain([None]) {
            while let Some(&(left, operator)) = waiting.last()
                && next.is_none_or(|(following, _)| following.precedence() <= operator.precedence())
            {
                waiting.pop();
                right = self.combine(left, operator, right)?;
            }
            if let Some(&(operator, operand)) = next {
                waiting.push((right, operator));
                right = operand;
            }
        }
        Ok(right)
    }

    fn combine(&mut self, left: Operand, operator: BinaryOperator, right: Operand) -> Result<Operand> {
        use BinaryOperator::{Add, BitOr, Subtract};
        match (left, operator, right) {
            (Operand::Name(..) | Operand::List(Bracket::Curly, _), BitOr, Operand::Name(..)) => {
                Ok(self.list_of(Bracket::Pair, [left, right]))
            }
            (Operand::Name(name, offset), Add, amount) | (amount, Add, Operand::Name(name, offset)) => {
                Ok(Operand::Name(name, offset.wrapping_add_unsigned(unsigned(amount)?)))
            }
            (Operand::Name(name, offset), Subtract, _) => {
                Ok(Operand::Name(name, offset.wrapping_sub_unsigned(unsigned(right)?)))
            }
            (Operand::List(Bracket::Generic, span), Add | Subtract, _) => {
                let moved = self.combine(self.function.list(span)[0], operator, right)?;
                Ok(self.list_of(Bracket::Generic, [moved]))
            }
            _ => operator.apply(left, right),
        }
    }

    pub fn generic(&mut self, word: &str, operand: Operand) -> Result<Operand> {
        match operand {
            Operand::Name(..) if word == "generic" => Ok(self.list_of(Bracket::Generic, [operand])),
            _ => Err(invalid!("unexpected `(` after `{word}`")),
        }
    }

    pub fn masked(&mut self, mask: u64, operand: Operand) -> Result<Operand> {
        let byte =
            (0..8).find(|byte| mask == 0xff << (8 * byte)).ok_or_else(|| invalid!("a mask must select one byte"))?;
        Ok(match operand.to_u64() {
            Some(value) => Operand::Unsigned(value >> (8 * byte) & 0xff),
            None => self.list_of(Bracket::Byte, [operand, Operand::Unsigned(byte)]),
        })
    }

    /// `array[index]`, as the array's name with an offset.
    pub fn element(&mut self, array: &'a str, index: Operand) -> Result<Operand> {
        let name = self.name(array)?;
        let variable = match name {
            Operand::Name(Name::Variable(index), _) => Some(&self.function.variables[index as usize]),
            Operand::Name(Name::Symbol(index), _) => match &self.unit.symbols[index as usize].definition {
                Definition::Variable(variable) => Some(variable),
                _ => None,
            },
            _ => None,
        };
        let size = variable.ok_or_else(|| invalid!("`{array}` is not an array"))?.element_bytes;
        self.combine(name, BinaryOperator::Add, Operand::Unsigned(unsigned(index)?.wrapping_mul(size.into())))
    }
}
