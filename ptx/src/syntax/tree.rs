//! The syntax tree. Operands lie in one flat list for each function, because modules reach 50 MB.

use super::Scalar;

/// One PTX text.
#[derive(Default)]
pub struct Unit {
    pub text: String,
    /// The ISA version, as major and minor.
    pub version: (u32, u32),
    /// The number in `.target`.
    pub architecture: u32,
    pub symbols: Vec<Symbol>,
    /// Each distinct mnemonic, such as `ld.global.u32`.
    pub mnemonics: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Space {
    #[default]
    Register,
    Parameter,
    Global,
    Const,
    Shared,
    Local,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Linkage {
    Private,
    Visible,
    Weak,
    Extern,
}

/// A function, or a variable that outlives a call.
pub struct Symbol {
    pub name: String,
    pub at: u32,
    pub linkage: Linkage,
    pub definition: Definition,
}

pub enum Definition {
    /// Named by an initialiser and not declared so far.
    Missing,
    Variable(Variable),
    Function(Box<Function>),
    /// Another name for the symbol with this index.
    Alias(u32),
}

/// A `.texref`, `.surfref` or `.samplerref`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opaque {
    Texture,
    Surface,
    Sampler,
}

pub struct Variable {
    pub space: Space,
    pub size: u64,
    pub alignment: u64,
    pub element_bytes: u32,
    pub managed: bool,
    pub opaque: Option<Opaque>,
    /// The leading bytes; the rest are zero.
    pub initial: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

/// Bytes of an initialiser that hold a symbol's address.
pub struct Relocation {
    pub offset: u64,
    pub size: u8,
    /// The first byte of the address that is kept.
    pub first_byte: u8,
    pub symbol: u32,
    pub addend: i64,
    pub generic: bool,
}

#[derive(Default)]
pub struct Function {
    pub is_kernel: bool,
    pub is_defined: bool,
    /// Registers or variables.
    pub parameters: Vec<Name>,
    pub results: Vec<Name>,
    pub max_block: Option<[u32; 3]>,
    pub required_block: Option<[u32; 3]>,
    pub max_registers: Option<u32>,
    /// Whether it must run in clusters of several blocks.
    pub needs_cluster: bool,
    /// The `.local` and `.param` variables, of which each call has its own.
    pub variables: Vec<Variable>,
    pub register_count: u32,
    pub instructions: Vec<Instruction>,
    pub operands: Vec<Operand>,
    pub labels: Vec<Label>,
    /// The index in `labels` for each [`Name::Label`].
    pub label_references: Vec<u32>,
}

impl Function {
    pub fn list(&self, span: Span) -> &[Operand] {
        &self.operands[span.start as usize..][..span.len as usize]
    }

    /// The label's index, and what it stands for.
    pub fn label(&self, reference: u32) -> (usize, Label) {
        let index = self.label_references[reference as usize] as usize;
        (index, self.labels[index])
    }
}

#[derive(Clone, Copy)]
pub enum Label {
    /// The place before the instruction with this index.
    Code(u32),
    /// `.branchtargets` or `.calltargets`.
    Targets(Span),
    Prototype,
}

#[derive(Clone, Copy)]
pub struct Instruction {
    pub at: u32,
    /// An index into [`Unit::mnemonics`].
    pub mnemonic: u32,
    /// A predicate register, and whether it is negated.
    pub guard: Option<(u32, bool)>,
    pub operands: Span,
}

/// A run of [`Function::operands`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    pub start: u32,
    pub len: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Name {
    /// A 128-bit register takes two numbers, the low half first.
    Register(Scalar, u32),
    /// An index into [`Function::variables`].
    Variable(u32),
    /// An index into [`Unit::symbols`].
    Symbol(u32),
    Label(u32),
    /// A special register: an index into [`Unit::mnemonics`], where its spelling is kept.
    Special(u32),
    /// `_`
    Sink,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Operand {
    /// A name plus an offset.
    Name(Name, i64),
    Signed(i64),
    Unsigned(u64),
    /// The bits of a `0f` literal.
    Single(u32),
    Double(f64),
    List(Bracket, Span),
}

/// What joins the operands of a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bracket {
    Round,
    Square,
    Curly,
    /// `p|q`
    Pair,
    /// `!p`
    Not,
    /// `-a`
    Minus,
    /// `a.b3210`: a register, the width of its parts in bits, and the digits as a hexadecimal number after a 1.
    Selector,
    /// `generic(a)`
    Generic,
    /// `0xff00(a)`: the operand, then the index of the byte.
    Byte,
}
