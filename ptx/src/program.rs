//! Links units by name, so that a kernel can be compiled with whatever it reaches.

use crate::error::{Result, invalid};
use crate::lower::Mnemonic;
use crate::syntax::{Definition, Function, Linkage, Name, Operand, Symbol, Unit};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SymbolId {
    pub unit: u32,
    pub index: u32,
}

impl SymbolId {
    /// The value of a pointer to this function. It is only ever compared.
    pub fn function_address(self) -> u64 {
        (u64::from(self.unit + 1) << 40) + (u64::from(self.index) << 8)
    }
}

pub struct Program {
    pub units: Vec<Unit>,
    /// For each unit, what its mnemonics mean.
    pub mnemonics: Vec<Vec<Mnemonic>>,
    /// For each unit, the definition that each of its symbols stands for.
    definitions: Vec<Vec<SymbolId>>,
    /// The functions that an indirect call can reach, in order.
    pub address_taken: Vec<SymbolId>,
}

impl Program {
    pub fn link(units: Vec<Unit>) -> Result<Self> {
        let mnemonics =
            units.iter().map(|unit| unit.mnemonics.iter().map(|text| Mnemonic::parse(text, unit)).collect()).collect();
        let mut program = Self { units, mnemonics, definitions: Vec::new(), address_taken: Vec::new() };
        program.definitions = program.choose_definitions()?;
        program.address_taken = program.check_functions()?;
        Ok(program)
    }

    pub fn symbols(&self) -> impl Iterator<Item = (SymbolId, &Symbol)> {
        self.units.iter().zip(0..).flat_map(|(data, unit)| {
            data.symbols.iter().zip(0..).map(move |(symbol, index)| (SymbolId { unit, index }, symbol))
        })
    }

    /// The symbols that are not stand-ins for others.
    pub fn definitions(&self) -> impl Iterator<Item = (SymbolId, &Symbol)> {
        self.symbols().filter(|&(id, _)| self.resolve(id.unit, id.index) == id)
    }

    pub fn symbol(&self, id: SymbolId) -> &Symbol {
        &self.units[id.unit as usize].symbols[id.index as usize]
    }

    pub fn resolve(&self, unit: u32, index: u32) -> SymbolId {
        self.definitions[unit as usize][index as usize]
    }

    pub fn function(&self, id: SymbolId) -> Option<&Function> {
        match &self.symbol(id).definition {
            Definition::Function(function) => Some(function),
            _ => None,
        }
    }

    fn choose_definitions(&self) -> Result<Vec<Vec<SymbolId>>> {
        let is_defined = |symbol: &Symbol| match &symbol.definition {
            Definition::Function(function) => function.is_defined,
            _ => symbol.linkage != Linkage::Extern,
        };
        let mut exported = FxHashMap::default();
        for (id, symbol) in
            self.symbols().filter(|(_, symbol)| is_defined(symbol) && symbol.linkage != Linkage::Private)
        {
            let chosen = exported.entry(symbol.name.as_str()).or_insert(id);
            match (self.symbol(*chosen).linkage, symbol.linkage) {
                (_, Linkage::Weak) => {}
                (Linkage::Weak, _) => *chosen = id,
                _ if *chosen == id => {}
                _ => {
                    return Err(invalid!("`{}` is defined in two texts", symbol.name)
                        .at(&self.units[id.unit as usize].text, symbol.at));
                }
            }
        }
        let by_name = |id| match self.symbol(id) {
            symbol if symbol.linkage == Linkage::Private && is_defined(symbol) => id,
            symbol => exported.get(symbol.name.as_str()).copied().unwrap_or(id),
        };
        let mut definitions = vec![Vec::new(); self.units.len()];
        for (id, _) in self.symbols() {
            let found = by_name(id);
            definitions[id.unit as usize].push(match self.symbol(found).definition {
                Definition::Alias(index) => by_name(SymbolId { index, ..found }),
                _ => found,
            });
        }
        Ok(definitions)
    }

    /// Checks the form of each instruction, and gives the functions whose address is taken.
    fn check_functions(&self) -> Result<Vec<SymbolId>> {
        let mut mentioned = Vec::new();
        for (SymbolId { unit, .. }, symbol) in self.symbols() {
            match &symbol.definition {
                Definition::Variable(variable) => {
                    mentioned
                        .extend(variable.relocations.iter().map(|relocation| self.resolve(unit, relocation.symbol)));
                }
                Definition::Function(function) => {
                    for instruction in &function.instructions {
                        let mnemonic = &self.mnemonics[unit as usize][instruction.mnemonic as usize];
                        let operands = function.list(instruction.operands);
                        mnemonic
                            .check(operands.len())
                            .map_err(|error| error.at(&self.units[unit as usize].text, instruction.at))?;
                        if let [_, Operand::Name(Name::Symbol(index), _)] = *operands
                            && mnemonic.name() != "call"
                        {
                            mentioned.push(self.resolve(unit, index));
                        }
                    }
                }
                _ => {}
            }
        }
        mentioned.retain(|&id| self.function(id).is_some_and(|function| function.is_defined && !function.is_kernel));
        mentioned.sort_unstable();
        mentioned.dedup();
        Ok(mentioned)
    }
}
