//! Builds a [`Unit`] from what the grammar recognises: the header, functions and statements.

use super::lexer::Token;
use super::scope::Scopes;
use super::tree::*;
use crate::error::{Result, invalid, unsupported};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

pub type ParseError<'a> = lalrpop_util::ParseError<u32, Token<'a>, Box<crate::Error>>;

#[derive(Default)]
pub struct Reader<'a> {
    text: &'a str,
    /// Where the construct being read starts.
    pub(super) at: u32,
    pub(super) unit: Unit,
    pub(super) symbols: FxHashMap<&'a str, u32>,
    mnemonics: FxHashMap<Cow<'a, str>, u32>,
    pub(super) scopes: Scopes<'a>,
    /// The function being read. Between functions it holds the operands of initialisers.
    pub(super) function: Function,
    function_symbol: u32,
    function_linkage: Option<Linkage>,
    /// Operands whose list has not ended yet.
    pub(super) pending: Vec<Operand>,
    /// Inside an initialiser, the length that `function.operands` had before it.
    pub(super) initialiser_start: Option<usize>,
    pub(super) initialised_bytes: u64,
    has_64_bit_addresses: bool,
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, ..Self::default() }
    }

    /// Runs one action of the grammar, and places its error at `at`.
    #[inline]
    pub fn step<T>(&mut self, at: u32, action: impl FnOnce(&mut Self) -> Result<T>) -> Result<T, ParseError<'a>> {
        self.at = at;
        action(self).map_err(|error| ParseError::User { error: Box::new(error.at(self.text, at)) })
    }

    pub fn finish(self) -> Result<Unit> {
        if self.unit.architecture == 0 {
            return Err(invalid!("`.target` must follow `.version`").at(self.text, 0));
        }
        if !self.has_64_bit_addresses && !self.unit.symbols.is_empty() {
            return Err(unsupported!("only PTX with `.address_size 64` is supported").at(self.text, 0));
        }
        match self.unit.symbols.iter().find(|symbol| matches!(symbol.definition, Definition::Missing)) {
            Some(symbol) => Err(invalid!("`{}` is not declared", symbol.name).at(self.text, symbol.at)),
            None => Ok(self.unit),
        }
    }

    pub fn version(&mut self, text: &str) -> Result<()> {
        let parts = text.split_once('.').and_then(|(major, minor)| Some((major.parse().ok()?, minor.parse().ok()?)));
        self.unit.version = parts.ok_or_else(|| invalid!("expected a version such as 8.0"))?;
        Ok(())
    }

    pub fn target(&mut self, words: &[&str]) -> Result<()> {
        let number = words.iter().find_map(|word| {
            word.strip_prefix("sm_").or(word.strip_prefix("compute_"))?.trim_end_matches(['a', 'f']).parse().ok()
        });
        self.unit.architecture = number.ok_or_else(|| invalid!("expected a target such as sm_80"))?;
        Ok(())
    }

    pub fn address_size(&mut self, bits: u64) -> Result<()> {
        self.has_64_bit_addresses = bits == 64;
        if matches!(bits, 32 | 64) { Ok(()) } else { Err(invalid!("the address size must be 32 or 64")) }
    }

    /// The module-level symbol of this name, which is added if it is new.
    pub(super) fn symbol(&mut self, name: &'a str) -> u32 {
        if let Some(&index) = self.symbols.get(name) {
            return index;
        }
        let index = self.add_symbol(name);
        self.symbols.insert(name, index);
        index
    }

    pub(super) fn add_symbol(&mut self, name: &str) -> u32 {
        let symbol =
            Symbol { name: name.into(), at: self.at, linkage: Linkage::Private, definition: Definition::Missing };
        self.unit.symbols.push(symbol);
        self.unit.symbols.len() as u32 - 1
    }

    /// A symbol may be declared many times, and defined once.
    pub(super) fn define(&mut self, index: u32, linkage: Linkage, definition: Definition) -> Result<()> {
        let symbol = &mut self.unit.symbols[index as usize];
        let is_complete = |linkage, definition: &Definition| match definition {
            Definition::Missing => false,
            Definition::Variable(_) => linkage != Linkage::Extern,
            Definition::Function(function) => function.is_defined,
            Definition::Alias(_) => true,
        };
        match (is_complete(symbol.linkage, &symbol.definition), is_complete(linkage, &definition)) {
            (true, true) => return Err(invalid!("`{}` is defined twice", symbol.name)),
            (true, false) => {}
            (false, _) => (symbol.linkage, symbol.definition) = (linkage, definition),
        }
        Ok(())
    }

    pub fn alias(&mut self, alias: &'a str, aliasee: &'a str) -> Result<()> {
        let (alias, aliasee) = (self.symbol(alias), self.symbol(aliasee));
        if alias == aliasee || !matches!(self.unit.symbols[aliasee as usize].definition, Definition::Function(_)) {
            return Err(invalid!("an alias must stand for another function"));
        }
        self.define(alias, self.unit.symbols[alias as usize].linkage, Definition::Alias(aliasee))
    }

    pub fn begin_function(&mut self, is_kernel: bool) {
        self.function = Function { is_kernel, ..Function::default() };
        self.scopes.open();
    }

    pub fn name_function(&mut self, name: &'a str, linkage: Linkage) -> Result<()> {
        // What came before the name were the results.
        self.function.results = std::mem::take(&mut self.function.parameters);
        self.function_symbol = self.symbol(name);
        self.function_linkage = Some(linkage);
        Ok(())
    }

    pub fn tuning(&mut self, directive: &str, values: &[u64]) -> Result<()> {
        let extent = || match values {
            [_] | [_, _] | [_, _, _] if values.iter().all(|value| (1..=1 << 16).contains(value)) => {
                Ok(Some(std::array::from_fn(|axis| values.get(axis).map_or(1, |&value| value as u32))))
            }
            _ => Err(invalid!("`.{directive}` needs one to three block sizes")),
        };
        match directive {
            "maxntid" => self.function.max_block = extent()?,
            "reqntid" => self.function.required_block = extent()?,
            "maxnreg" => self.function.max_registers = values.first().map(|&count| count as u32),
            "reqnctapercluster" => self.function.needs_cluster = values.iter().any(|&blocks| blocks > 1),
            // The rest are hints.
            _ => {}
        }
        Ok(())
    }

    pub fn end_function(&mut self, is_defined: bool) -> Result<()> {
        self.close_scope();
        if let Some(reference) = self.scopes.first_unresolved() {
            return Err(invalid!("`{}` is not declared", reference.name).at(self.text, reference.at));
        }
        let mut function = Function { is_defined, ..std::mem::take(&mut self.function) };
        function.instructions.shrink_to_fit();
        function.operands.shrink_to_fit();
        let linkage = self.function_linkage.take().unwrap_or(Linkage::Private);
        self.define(self.function_symbol, linkage, Definition::Function(Box::new(function)))
    }

    pub fn open_scope(&mut self) {
        self.scopes.open();
    }

    pub fn close_scope(&mut self) {
        self.scopes.close(&mut self.function.label_references);
    }

    fn add_label(&mut self, name: &'a str, label: Label) -> Result<()> {
        self.function.labels.push(label);
        self.scopes.define_label(name, self.function.labels.len() as u32 - 1)
    }

    pub fn label(&mut self, name: &'a str) -> Result<()> {
        self.add_label(name, Label::Code(self.function.instructions.len() as u32))
    }

    pub fn target_list(&mut self, name: &'a str, count: u32) -> Result<()> {
        let targets = self.take_pending(count);
        self.add_label(name, Label::Targets(targets))
    }

    pub fn prototype(&mut self, name: &'a str) -> Result<()> {
        self.add_label(name, Label::Prototype)
    }

    pub fn mnemonic(&mut self, spelling: impl Into<Cow<'a, str>>) -> u32 {
        let spelling = spelling.into();
        self.mnemonics.get(&spelling).copied().unwrap_or_else(|| {
            let index = self.unit.mnemonics.len() as u32;
            self.unit.mnemonics.push(spelling.to_string());
            self.mnemonics.insert(spelling, index);
            index
        })
    }

    /// A mnemonic with white space between its words.
    pub fn spaced_mnemonic(&mut self, start: u32, end: u32) -> u32 {
        let text = &self.text[start as usize..end as usize];
        let words = super::lexer::tokens(text).flatten().map(|(start, _, end)| &text[start as usize..end as usize]);
        self.mnemonic(words.collect::<String>())
    }

    pub fn instruction(&mut self, at: u32, guard: Option<(u32, bool)>, mnemonic: u32, count: u32) {
        let operands = self.take_pending(count);
        self.function.instructions.push(Instruction { at, mnemonic, guard, operands });
    }
}
