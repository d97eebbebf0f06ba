//! Turns an initialiser into bytes and relocations.

use super::Scalar;
use super::tree::*;
use crate::error::{Result, invalid};
use crate::limits;

pub struct Initialiser<'a> {
    /// Holds the initialiser's operands.
    pub function: &'a Function,
    pub ty: Scalar,
    /// How far the initialised bytes may reach.
    pub room: u64,
    pub variable: &'a mut Variable,
}

impl Initialiser<'_> {
    /// Writes the array of dimensions `sizes` that starts at `offset`.
    pub fn write(&mut self, operand: Operand, offset: u64, sizes: &[u64]) -> Result<()> {
        let Operand::List(Bracket::Curly, span) = operand else { return self.write_element(operand, offset) };
        let items = self.function.list(span);
        let nested = matches!(items.first(), Some(Operand::List(Bracket::Curly, _)));
        // A flat list may fill several dimensions.
        let (outer, inner) = sizes.split_at(if nested { sizes.len().min(1) } else { sizes.len() });
        let product = |sizes: &[u64]| sizes.iter().fold(1u64, |product, &size| product.saturating_mul(size));
        if items.len() as u64 > product(outer) {
            return Err(invalid!("the initialiser has more values than the variable"));
        }
        let stride = product(inner).saturating_mul(self.ty.bytes().into());
        items.iter().zip(0..).try_for_each(|(&item, index)| self.write(item, offset + index * stride, inner))
    }

    fn write_element(&mut self, operand: Operand, offset: u64) -> Result<()> {
        let size = self.ty.bytes().min(8) as u8;
        let end = offset + u64::from(size);
        if end > self.variable.size {
            return Err(invalid!("the initialiser has more values than the variable"));
        }
        if end > self.room {
            return Err(invalid!("initialisers cover more than {} bytes", limits::INITIALISED_BYTES));
        }
        let unwrap = |operand, wanted| match operand {
            Operand::List(bracket, span) if bracket == wanted => {
                (self.function.list(span)[0], Some(self.function.list(span)))
            }
            _ => (operand, None),
        };
        let (operand, byte) = unwrap(operand, Bracket::Byte);
        let (operand, generic) = unwrap(operand, Bracket::Generic);
        let bits = match operand {
            Operand::Name(Name::Symbol(symbol), addend) => {
                let first_byte = byte.and_then(|items| items[1].to_u64()).unwrap_or(0) as u8;
                let size = if byte.is_some() { 1 } else { size };
                self.variable.relocations.push(Relocation {
                    offset,
                    size,
                    first_byte,
                    symbol,
                    addend,
                    generic: generic.is_some(),
                });
                0
            }
            _ => operand.to_bits(self.ty)?,
        };
        self.variable.initial.resize(offset as usize, 0);
        self.variable.initial.extend_from_slice(&bits.to_le_bytes()[..size.into()]);
        Ok(())
    }
}
