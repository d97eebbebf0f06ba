//! Lays out a module's variables in one allocation.

use crate::error::{Result, invalid};
use crate::limits;
use crate::program::{Program, SymbolId};
use crate::syntax::{Definition, Linkage, Opaque, Space};
use rustc_hash::FxHashMap;

/// A `.global` or `.const` variable.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub offset: u64,
    pub size: u64,
    pub managed: bool,
}

/// A `.texref` or `.surfref`. Each launch passes the object that it is bound to at the time.
#[derive(Clone, Debug)]
pub struct Reference {
    pub name: String,
    pub is_surface: bool,
}

/// Bytes of the image that hold part of an address.
#[derive(Debug)]
struct Patch {
    offset: usize,
    bytes: std::ops::Range<usize>,
    value: u64,
    /// Whether the allocation's address is added to the value.
    relative: bool,
}

/// The one allocation that holds a module's variables.
#[derive(Debug, Default)]
pub struct Data {
    /// Zero when the module has no variables.
    pub size: u64,
    pub alignment: u64,
    pub variables: Vec<Variable>,
    pub references: Vec<Reference>,
    /// Constants come first, and a `.const` address is an offset into the allocation.
    pub(crate) const_bytes: u64,
    offsets: FxHashMap<SymbolId, u64>,
    reference_indices: FxHashMap<SymbolId, u32>,
    by_name: FxHashMap<String, usize>,
    image: Vec<u8>,
    patches: Vec<Patch>,
}

impl Data {
    pub(crate) fn new(program: &Program) -> Result<Self> {
        let mut variables: Vec<_> = program
            .definitions()
            .filter_map(|(id, symbol)| match &symbol.definition {
                Definition::Variable(variable) if symbol.linkage != Linkage::Extern && variable.opaque.is_none() => {
                    Some((id, symbol, variable))
                }
                _ => None,
            })
            .filter(|(.., variable)| matches!(variable.space, Space::Global | Space::Const))
            .collect();
        // Large zeroed arrays go last, so that the image stays short.
        variables
            .sort_by_key(|(.., variable)| (variable.space != Space::Const, variable.initial.is_empty(), variable.size));

        let mut data = Self { alignment: 256, ..Self::default() };
        for (id, symbol) in program.definitions() {
            if let Definition::Variable(variable) = &symbol.definition
                && let Some(kind @ (Opaque::Texture | Opaque::Surface)) = variable.opaque
            {
                data.reference_indices.insert(id, data.references.len() as u32);
                data.references.push(Reference { name: symbol.name.clone(), is_surface: kind == Opaque::Surface });
            }
        }
        for &(id, symbol, variable) in &variables {
            let offset = data.size.next_multiple_of(variable.alignment.max(16));
            data.size = offset + variable.size.max(1);
            let reach = if variable.initial.is_empty() && variable.space == Space::Global {
                0
            } else {
                offset + variable.initial.len() as u64
            };
            if data.size > limits::VARIABLE_BYTES || reach > limits::INITIALISED_BYTES {
                let error = invalid!("the module's variables pass the size limit at `{}`", symbol.name);
                return Err(error.at(&program.units[id.unit as usize].text, symbol.at));
            }
            data.alignment = data.alignment.max(variable.alignment);
            if variable.space == Space::Const {
                data.const_bytes = data.size;
            }
            if !variable.initial.is_empty() {
                data.image.resize(offset as usize, 0);
                data.image.extend_from_slice(&variable.initial);
            }
            data.offsets.insert(id, offset);
            data.by_name.entry(symbol.name.clone()).or_insert(data.variables.len());
            data.variables.push(Variable {
                name: symbol.name.clone(),
                offset,
                size: variable.size,
                managed: variable.managed,
            });
        }
        for (id, _, variable) in variables {
            for relocation in &variable.relocations {
                let target = program.resolve(id.unit, relocation.symbol);
                let (value, relative) = match (&program.symbol(target).definition, data.offset(target)) {
                    (Definition::Variable(pointee), Some(offset)) => {
                        (offset, pointee.space == Space::Global || relocation.generic)
                    }
                    (Definition::Function(_), _) => (target.function_address(), false),
                    _ => {
                        let error =
                            invalid!("`{}` has no address that an initialiser can hold", program.symbol(target).name);
                        return Err(error.at(&program.units[id.unit as usize].text, program.symbol(id).at));
                    }
                };
                let first = usize::from(relocation.first_byte);
                data.patches.push(Patch {
                    offset: (data.offsets[&id] + relocation.offset) as usize,
                    bytes: first..first + usize::from(relocation.size),
                    value: value.wrapping_add_signed(relocation.addend),
                    relative,
                });
            }
        }
        Ok(data)
    }

    pub(crate) fn offset(&self, id: SymbolId) -> Option<u64> {
        self.offsets.get(&id).copied()
    }

    pub(crate) fn reference_index(&self, id: SymbolId) -> Option<u32> {
        self.reference_indices.get(&id).copied()
    }

    pub fn find(&self, name: &str) -> Option<&Variable> {
        self.by_name.get(name).map(|&index| &self.variables[index])
    }

    /// Where initialisers put whole addresses, of variables or of functions.
    pub fn address_offsets(&self) -> impl Iterator<Item = u64> {
        self.patches.iter().filter(|patch| patch.bytes.len() == 8).map(|patch| patch.offset as u64)
    }

    /// What to copy to the start of a zeroed allocation at `address`. It may be shorter than the allocation.
    pub fn image(&self, address: u64) -> Vec<u8> {
        let mut image = self.image.clone();
        for patch in &self.patches {
            let value = patch.value.wrapping_add(if patch.relative { address } else { 0 });
            image[patch.offset..][..patch.bytes.len()].copy_from_slice(&value.to_le_bytes()[patch.bytes.clone()]);
        }
        image
    }
}
