//! Reads declarations of registers, parameters and variables.

use super::initialiser::Initialiser;
use super::reader::Reader;
use super::scope::Binding;
use super::tree::*;
use super::{Class, Scalar};
use crate::error::{Result, invalid};
use crate::limits;

/// What stands between the state space and the names.
#[derive(Clone, Copy, Default)]
pub struct Qualifiers {
    pub space: Space,
    pub ty: Option<Scalar>,
    pub vector: Option<u8>,
    pub alignment: Option<u32>,
    pub managed: bool,
    pub opaque: Option<Opaque>,
    /// After `.ptr`, an alignment describes what is pointed to.
    pub is_pointer: bool,
}

impl Qualifiers {
    pub fn with_word(self, word: &str) -> Result<Self> {
        let opaque = |kind| Self { ty: Some(Scalar::B64), opaque: Some(kind), ..self };
        Ok(match word {
            "v2" => Self { vector: Some(2), ..self },
            "v4" => Self { vector: Some(4), ..self },
            "v8" => Self { vector: Some(8), ..self },
            "ptr" => Self { is_pointer: true, ..self },
            "texref" => opaque(Opaque::Texture),
            "surfref" => opaque(Opaque::Surface),
            "samplerref" => opaque(Opaque::Sampler),
            _ => match Scalar::parse(word).filter(|ty| ty.bits() >= 8 || ty.class == Class::Predicate) {
                Some(ty) if self.ty.is_none() => Self { ty: Some(ty), ..self },
                _ => return Err(invalid!("`.{word}` cannot stand in this declaration")),
            },
        })
    }

    pub fn with_alignment(self, bytes: u64) -> Result<Self> {
        if !bytes.is_power_of_two() || bytes > limits::ALIGNMENT {
            return Err(invalid!("an alignment must be a power of two, at most {}", limits::ALIGNMENT));
        }
        Ok(if self.is_pointer { self } else { Self { alignment: Some(bytes as u32), ..self } })
    }

    fn ty(self) -> Result<Scalar> {
        self.ty.ok_or_else(|| invalid!("this declaration has no type"))
    }
}

pub struct Declarator<'a> {
    pub at: u32,
    pub name: &'a str,
    /// The number in `name<count>`.
    pub count: Option<u64>,
    /// The size of each dimension, where it is given.
    pub sizes: Vec<Option<u64>>,
}

impl<'a> Reader<'a> {
    pub fn begin_initialiser(&mut self) {
        self.initialiser_start.get_or_insert(self.function.operands.len());
    }

    pub fn parameter(&mut self, qualifiers: Qualifiers, declarator: &Declarator<'a>) -> Result<()> {
        if !matches!(qualifiers.space, Space::Register | Space::Parameter) {
            return Err(invalid!("a parameter must be in `.param` or `.reg`"));
        }
        let name = self.declare(Linkage::Private, qualifiers, declarator, None)?;
        self.function.parameters.push(name);
        Ok(())
    }

    pub fn declare(
        &mut self,
        linkage: Linkage,
        qualifiers: Qualifiers,
        declarator: &Declarator<'a>,
        initialiser: Option<Operand>,
    ) -> Result<Name> {
        let in_function = !self.scopes.is_empty();
        if initialiser.is_some() && !matches!(qualifiers.space, Space::Global | Space::Const) {
            return Err(invalid!("only `.global` and `.const` variables can be initialised"));
        }
        let name = match qualifiers.space {
            Space::Register | Space::Parameter if !in_function => {
                return Err(invalid!("this declaration must be inside a function"));
            }
            Space::Register => return self.declare_registers(qualifiers, declarator),
            Space::Parameter | Space::Local if in_function => {
                let variable = self.variable(qualifiers, declarator, None)?;
                self.function.variables.push(variable);
                Name::Variable(self.function.variables.len() as u32 - 1)
            }
            _ => {
                let variable = self.variable(qualifiers, declarator, initialiser)?;
                let symbol = if in_function { self.add_symbol(declarator.name) } else { self.symbol(declarator.name) };
                self.define(symbol, linkage, Definition::Variable(variable))?;
                Name::Symbol(symbol)
            }
        };
        if in_function {
            self.scopes.bind(declarator.name, Binding { name, count: 0, vector: 1 })?;
        }
        Ok(name)
    }

    /// Drops the operands of the initialisers that have just been read.
    pub fn end_declaration(&mut self) {
        if let Some(start) = self.initialiser_start.take() {
            self.function.operands.truncate(start);
        }
    }

    fn declare_registers(&mut self, qualifiers: Qualifiers, declarator: &Declarator<'a>) -> Result<Name> {
        let (ty, vector) = (qualifiers.ty()?, qualifiers.vector.unwrap_or(1));
        if !declarator.sizes.is_empty() {
            return Err(invalid!("registers cannot form an array"));
        }
        let numbers =
            declarator.count.unwrap_or(1).saturating_mul(u64::from(vector) * u64::from(ty.bits().div_ceil(64)));
        if numbers > u64::from(limits::REGISTERS - self.function.register_count) {
            return Err(invalid!("a function can have at most {} registers", limits::REGISTERS));
        }
        let name = Name::Register(ty, self.function.register_count);
        self.function.register_count += numbers as u32;
        if numbers > 0 {
            self.scopes.bind(declarator.name, Binding { name, count: declarator.count.unwrap_or(0) as u32, vector })?;
        }
        Ok(name)
    }

    fn variable(
        &mut self,
        qualifiers: Qualifiers,
        declarator: &Declarator,
        initialiser: Option<Operand>,
    ) -> Result<Variable> {
        let ty = qualifiers.ty()?;
        if declarator.count.is_some() || ty == Scalar::PRED {
            return Err(invalid!("`{}` must be declared in `.reg`", declarator.name));
        }
        let element_bytes = ty.bytes() * u32::from(qualifiers.vector.unwrap_or(1));
        let open_size = match initialiser {
            Some(Operand::List(Bracket::Curly, items)) => items.len.into(),
            _ => 0,
        };
        let mut sizes: Vec<u64> = declarator.sizes.iter().map(|size| size.unwrap_or(open_size)).collect();
        sizes.extend(qualifiers.vector.map(u64::from));
        let size = sizes.iter().fold(u64::from(ty.bytes()), |product, &size| product.saturating_mul(size));
        if size > limits::VARIABLE_BYTES {
            return Err(invalid!("`{}` is larger than {} bytes", declarator.name, limits::VARIABLE_BYTES));
        }
        let mut variable = Variable {
            space: qualifiers.space,
            size,
            alignment: qualifiers.alignment.unwrap_or(element_bytes).into(),
            element_bytes,
            managed: qualifiers.managed,
            opaque: qualifiers.opaque,
            initial: Vec::new(),
            relocations: Vec::new(),
        };
        if let Some(operand) = initialiser {
            let room = limits::INITIALISED_BYTES - self.initialised_bytes;
            Initialiser { function: &self.function, ty, room, variable: &mut variable }.write(operand, 0, &sizes)?;
            self.initialised_bytes += variable.initial.len() as u64;
        }
        Ok(variable)
    }
}
