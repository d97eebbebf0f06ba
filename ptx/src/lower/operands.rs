//! One instruction being lowered: its modifiers, and how its operands are read and written.

use super::frame::Frame;
use super::prelude::*;
use super::{Mnemonic, special};
use crate::syntax::{self, Bracket, Name, Operand};
use crate::{Buffer, Target};
use smallvec::SmallVec;

pub type Vals<'b> = SmallVec<[Val<'b>; 4]>;

pub struct Ins<'b> {
    pub b: &'b Builder,
    pub frame: &'b Frame<'b>,
    pub mnemonic: &'b Mnemonic,
    /// The index of the instruction in its function.
    pub position: usize,
    pub operands: &'b [Operand],
}

impl Scalar {
    pub(super) fn ir(self) -> Type {
        Type::holding(self.bits())
    }
}

impl<'b> Ins<'b> {
    // Modifiers

    pub fn name(&self) -> &'static str {
        self.mnemonic.name()
    }

    #[inline]
    pub fn has(&self, word: &str) -> bool {
        self.mnemonic.modifiers.contains(&word)
    }

    /// The meaning of whichever of these words is present.
    pub fn pick<T: Copy>(&self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(word, _)| self.has(word)).map(|&(_, meaning)| meaning)
    }

    pub fn require<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T> {
        self.pick(choices).ok_or_else(|| {
            let words: Vec<_> = choices.iter().map(|(word, _)| format!(".{word}")).collect();
            invalid!("`{}` needs one of {}", self.mnemonic.text(), words.join(", "))
        })
    }

    /// The last type in the mnemonic, which is that of the sources.
    pub fn ty(&self) -> Scalar {
        self.mnemonic.types.last().copied().unwrap_or(Scalar::B32)
    }

    pub fn types<const N: usize>(&self) -> Result<[Scalar; N]> {
        self.mnemonic.types[..].try_into().map_err(|_| self.refused())
    }

    pub fn rounding(&self) -> Rounding {
        use Rounding::*;
        self.pick(&[("rz", Zero), ("rm", Down), ("rp", Up), ("rzi", Zero), ("rmi", Down), ("rpi", Up)])
            .unwrap_or(Nearest)
    }

    pub fn vector_length(&self) -> usize {
        self.pick(&[("v2", 2), ("v4", 4), ("v8", 8)]).unwrap_or(1)
    }

    pub fn target(&self) -> &'b Target {
        self.frame.lowering.request.target
    }

    pub fn refused(&self) -> crate::Error {
        unsupported!("this form of `{}` is not supported", self.mnemonic.text())
    }

    // Operands as written

    pub fn operand(&self, index: usize) -> Result<Operand> {
        self.operands.get(index).copied().ok_or_else(|| invalid!("`{}` needs more operands", self.mnemonic.text()))
    }

    pub fn inside(&self, operand: Operand, wanted: Bracket) -> Option<&'b [Operand]> {
        match operand {
            Operand::List(bracket, span) if bracket == wanted => Some(self.frame.function.list(span)),
            _ => None,
        }
    }

    /// The elements of a vector, or the operand alone.
    pub fn elements(&self, operand: Operand) -> SmallVec<[Operand; 4]> {
        SmallVec::from_slice(self.inside(operand, Bracket::Curly).unwrap_or(&[operand]))
    }

    /// The two sides of `d|p`.
    pub fn pair(&self, index: usize) -> Result<(Operand, Operand)> {
        let operand = self.operand(index)?;
        Ok(self
            .inside(operand, Bracket::Pair)
            .map_or((operand, Operand::Name(Name::Sink, 0)), |sides| (sides[0], sides[1])))
    }

    pub fn immediate(&self, index: usize) -> Result<u64> {
        self.operand(index)?.to_u64().ok_or_else(|| invalid!("operand {} must be an integer constant", index + 1))
    }

    // Reading

    pub fn src(&self, index: usize) -> Result<Val<'b>> {
        self.src_as(index, self.ty())
    }

    pub fn src_as(&self, index: usize, ty: Scalar) -> Result<Val<'b>> {
        self.read(self.operand(index)?, ty)
    }

    pub fn src_u32(&self, index: usize) -> Result<Val<'b>> {
        self.src_as(index, Scalar::U32)
    }

    /// The operands after the destination.
    pub fn sources<const N: usize>(&self) -> Result<[Val<'b>; N]> {
        let mut values = [self.src(1)?; N];
        for (index, value) in values.iter_mut().enumerate().skip(1) {
            *value = self.src(index + 1)?;
        }
        Ok(values)
    }

    pub fn read(&self, operand: Operand, ty: Scalar) -> Result<Val<'b>> {
        match operand {
            Operand::Name(Name::Register(declared, _), _) if declared.bits() != ty.bits() => {
                Err(mismatch(declared, ty.bits()))
            }
            _ => self.read_low(operand, ty),
        }
    }

    /// Reads the low bits of a register that may be wider than `ty`.
    pub fn read_low(&self, operand: Operand, ty: Scalar) -> Result<Val<'b>> {
        let b = self.b;
        match operand {
            Operand::Name(Name::Register(declared, _), _) if declared.bits() < ty.bits() => {
                Err(mismatch(declared, ty.bits()))
            }
            Operand::Name(name, offset) => {
                let value = self.named(name)?.1.resize(ty.ir());
                Ok(if offset == 0 || value.ty == Type::Bool { value } else { value + offset as u64 })
            }
            Operand::List(Bracket::Not, span) if ty == Scalar::PRED => {
                Ok(!self.read(self.frame.function.list(span)[0], ty)?)
            }
            Operand::List(Bracket::Curly, span) => {
                let part = Self::part_type(ty.bits(), span.len)?;
                Ok(Val::pack(&self.read_all(self.frame.function.list(span), part)?))
            }
            Operand::List(..) => Err(invalid!("expected a register or a constant")),
            constant => Ok(b.constant(ty.ir(), constant.to_bits(ty)?)),
        }
    }

    fn part_type(bits: u32, count: u32) -> Result<Scalar> {
        match bits.checked_div(count) {
            Some(part @ (8 | 16 | 32 | 64)) if part * count == bits => Ok(Scalar::new(Class::Bits, part as u8)),
            _ => Err(invalid!("{bits} bits cannot be cut into {count} parts")),
        }
    }

    pub fn read_all(&self, operands: &[Operand], ty: Scalar) -> Result<Vals<'b>> {
        operands.iter().map(|&operand| self.read_low(operand, ty)).collect()
    }

    /// The elements of a vector operand. A 128-bit element gives two values, the low half first.
    pub fn read_vector(&self, index: usize, ty: Scalar, length: usize) -> Result<Vals<'b>> {
        self.read_all(&self.flatten(index, ty, length)?, if ty.bits() == 128 { Scalar::B64 } else { ty })
    }

    fn flatten(&self, index: usize, ty: Scalar, length: usize) -> Result<SmallVec<[Operand; 4]>> {
        let operand = self.operand(index)?;
        let mut elements = self.elements(operand);
        if ty.bits() == 128 {
            elements = match (operand, &elements[..]) {
                (Operand::Name(Name::Register(declared, low), _), _) if declared.bits() == 128 => {
                    [low, low + 1].map(|number| Operand::Name(Name::Register(Scalar::B64, number), 0))[..].into()
                }
                (Operand::Name(Name::Sink, _), _) => [operand; 2][..].into(),
                (_, [_, _]) => elements,
                _ => return Err(self.refused()),
            };
        } else if length == 1 {
            elements = [operand][..].into();
        } else if elements.len() != length {
            return Err(invalid!("operand {} must be a vector of {length}", index + 1));
        }
        Ok(elements)
    }

    /// The value of a name, and for a variable the space that the value is an address in.
    pub fn named(&self, name: Name) -> Result<(Option<syntax::Space>, Val<'b>)> {
        let (frame, program) = (self.frame, self.frame.lowering.request.program);
        Ok(match name {
            Name::Register(ty, number) => (None, self.b.get(frame.register(ty, number))),
            Name::Variable(index) => match frame.variable_address(index)? {
                (Space::Parameter, offset) => (Some(syntax::Space::Parameter), offset),
                (_, address) => (Some(syntax::Space::Local), address),
            },
            Name::Symbol(index) => {
                let (space, address) = frame.lowering.symbol_address(program.resolve(frame.id.unit, index))?;
                (Some(space), address)
            }
            Name::Special(spelling) => (
                None,
                special::read(
                    self.b,
                    self.target(),
                    &program.units[frame.id.unit as usize].mnemonics[spelling as usize],
                )?,
            ),
            Name::Label(_) | Name::Sink => return Err(invalid!("expected a register, a variable or a constant")),
        })
    }

    // Writing

    pub fn set(&self, value: Val<'b>) -> Result<()> {
        self.write(self.operand(0)?, value)
    }

    pub fn write(&self, operand: Operand, value: Val<'b>) -> Result<()> {
        match operand {
            Operand::Name(Name::Register(declared, _), _) if declared.bits() != value.ty.bits() => {
                Err(mismatch(declared, value.ty.bits()))
            }
            _ => self.write_extended(operand, value, false),
        }
    }

    /// Writes a register that may be wider than the value.
    pub fn write_extended(&self, operand: Operand, value: Val<'b>, signed: bool) -> Result<()> {
        match operand {
            Operand::Name(Name::Sink, _) => {}
            Operand::Name(Name::Register(declared, _), _) if declared.bits() < value.ty.bits() => {
                return Err(mismatch(declared, value.ty.bits()));
            }
            Operand::Name(Name::Register(declared, number), 0) => {
                self.b.set(self.frame.register(declared, number), value.extend(declared.ir(), signed));
            }
            Operand::List(Bracket::Curly, span) => {
                let part = Self::part_type(value.ty.bits(), span.len)?.ir();
                for (&operand, index) in self.frame.function.list(span).iter().zip(0..) {
                    self.write_extended(operand, value.part(part, index), signed)?;
                }
            }
            _ => return Err(invalid!("the destination must be a register")),
        }
        Ok(())
    }

    /// The reverse of [`Ins::read_vector`].
    pub fn write_vector(&self, index: usize, ty: Scalar, values: &[Val<'b>]) -> Result<()> {
        let operands = self.flatten(index, ty, values.len())?;
        operands
            .iter()
            .zip(values)
            .try_for_each(|(&operand, &value)| self.write_extended(operand, value, ty.is_signed()))
    }

    /// Applies `compute` to the sources, or to each half of them if the type is a pair, and writes the result.
    pub fn map<const N: usize>(&self, compute: impl Fn([Val<'b>; N]) -> Val<'b>) -> Result<()> {
        let (ty, sources) = (self.types::<1>()?[0], self.sources::<N>()?);
        let half = |index| compute(sources.map(|source| source.part(ty.element().ir(), index)));
        self.set(if ty.paired { Val::pack(&[half(0), half(1)]) } else { compute(sources) })
    }

    // Addresses

    pub fn named_space(&self) -> Option<syntax::Space> {
        use syntax::Space::*;
        self.pick(&[
            ("global", Global),
            ("param", Parameter),
            ("shared", Shared),
            ("local", Local),
            ("const", Const),
            ("shared::cta", Shared),
            ("shared::cluster", Shared),
            ("param::entry", Parameter),
            ("param::func", Local),
        ])
    }

    pub fn address(&self, index: usize) -> Result<(Space, Val<'b>)> {
        self.address_in(index, self.named_space())
    }

    /// What `[a + offset]` refers to, when a register in it holds an address in `space`.
    pub fn address_in(&self, index: usize, space: Option<syntax::Space>) -> Result<(Space, Val<'b>)> {
        let operand = self.operand(index)?;
        let (own_space, base, offset) = match (self.inside(operand, Bracket::Square), operand) {
            (Some(&[Operand::Name(name, offset)]), _)
            | (None, Operand::Name(name @ (Name::Variable(_) | Name::Symbol(_)), offset)) => {
                let (own_space, base) = self.named(name)?;
                (own_space, base, offset as u64)
            }
            (Some(&[constant]), _) if let Some(address) = constant.to_u64() => (None, self.b.u64(0), address),
            _ => return Err(invalid!("operand {} must be an address in square brackets", index + 1)),
        };
        if base.ty < B32 {
            return Err(invalid!("an address needs a register of 32 or 64 bits"));
        }
        let (space, base) = match own_space.or(space) {
            None | Some(syntax::Space::Register) => (Space::Generic, base),
            Some(syntax::Space::Global) => (Space::Global, base),
            Some(syntax::Space::Const) => (Space::Global, self.b.buffer(Buffer::Variables) + base.extend(B64, true)),
            Some(syntax::Space::Shared) => (Space::Shared, base),
            // The address of a function's own parameter is a local one.
            Some(syntax::Space::Parameter) if self.frame.function.is_kernel || self.has("param::entry") => {
                (Space::Parameter, base)
            }
            Some(syntax::Space::Parameter | syntax::Space::Local) => (Space::Local, base),
        };
        Ok((space, base.resize(space.address_type()) + offset))
    }
}

fn mismatch(declared: Scalar, bits: u32) -> crate::Error {
    let describe = |bits| if bits == 1 { "a predicate".into() } else { format!("a {bits}-bit register") };
    invalid!("expected {}, not {}", describe(bits), describe(declared.bits()))
}
