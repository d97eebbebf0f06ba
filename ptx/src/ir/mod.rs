//! The intermediate form: one function in SSA, with parameters on blocks in place of phis.
//!
//! Passes that reshape control flow work with variables ([`Op::Get`], [`Op::Set`]) instead, and promote them
//! afterwards.

mod builder;
mod cfg;
mod compact;
mod fold;
mod op;
mod print;
mod val;
mod verify;

pub use builder::{Builder, rewrite, rewrite_accesses};
pub use cfg::{Cfg, Dominators, flood};
pub use fold::{evaluate, fold, holds};
pub use op::*;
pub use val::Val;
pub use verify::verify;

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// An instruction, and its result.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "block");

/// A thread's mutable scalar.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Var(u32);
entity_impl!(Var, "var");

/// A variable in local memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot(u32);
entity_impl!(Slot, "slot");

pub type Values = SmallVec<[Value; 4]>;

/// For a few values this is much quicker than `Values::from_slice`, which calls `memcpy`.
#[inline]
fn gather<T: Copy>(items: &[T], value_of: impl Fn(T) -> Value) -> Values {
    match items {
        [] => Values::new(),
        [first, ..] if items.len() <= 4 => Values::from_buf_and_len(
            std::array::from_fn(|index| value_of(*items.get(index).unwrap_or(first))),
            items.len(),
        ),
        _ => items.iter().copied().map(value_of).collect(),
    }
}

#[derive(Clone, Debug)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    pub args: Values,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub to: Block,
    pub args: Values,
}

impl From<Block> for Edge {
    fn from(to: Block) -> Self {
        Self { to, args: Values::new() }
    }
}

#[derive(Clone, Debug, Default)]
pub enum Terminator {
    /// The thread ends.
    #[default]
    Return,
    Jump(Edge),
    /// Takes the first edge if the condition is true.
    Branch(Value, [Edge; 2]),
}

impl Terminator {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Return => &[],
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, edges) => edges,
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Return => &mut [],
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch(_, edges) => edges,
        }
    }

    pub fn condition(&self) -> Option<Value> {
        match self {
            Self::Branch(condition, _) => Some(*condition),
            _ => None,
        }
    }

    pub fn for_each_use(&mut self, mut visit: impl FnMut(&mut Value)) {
        if let Self::Branch(condition, _) = self {
            visit(condition);
        }
        self.edges_mut().iter_mut().flat_map(|edge| &mut edge.args).for_each(visit);
    }
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub parameters: Vec<Value>,
    pub insts: Vec<Value>,
    pub terminator: Terminator,
}

#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub size: u64,
    pub alignment: u64,
}

/// A kernel with everything that it calls. Blocks that cannot be reached are ignored.
#[derive(Clone, Default)]
pub struct Function {
    pub values: PrimaryMap<Value, Inst>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub vars: PrimaryMap<Var, Type>,
    pub slots: PrimaryMap<Slot, Layout>,
    /// Statically sized shared memory. Dynamic shared memory follows it, at this alignment.
    pub shared_bytes: u64,
    pub dynamic_shared_alignment: u64,
    /// The size of a thread's local memory, once slots have been laid out in it.
    pub local_bytes: u64,
    /// Whether recursion or `alloca` is used.
    pub has_stack: bool,
    /// The greatest values of some inputs.
    pub input_bounds: Vec<(Input, u32)>,
    /// Whether the device's arithmetic is to take and give zero in place of subnormals.
    pub flushes_subnormals: bool,
    /// The parameters that addresses come from, by offset, and whether each is taken to be a buffer.
    pub pointers: Vec<(u32, bool)>,
    /// The parameters that are taken to be textures of a format, by offset.
    pub textures: Vec<(u32, crate::abi::texture::Format)>,
    /// The lanes in a vector. Zero until the function has been vectorised.
    pub width: u32,
    pub permutations: Vec<Vec<u32>>,

    constants: FxHashMap<(Type, u64), Value>,
    inputs: FxHashMap<Input, Value>,
}

impl std::ops::Index<Value> for Function {
    type Output = Inst;

    fn index(&self, value: Value) -> &Inst {
        &self.values[value]
    }
}

impl Function {
    /// No edge leads to it.
    pub const ENTRY: Block = Block(0);

    /// SPIR-V's widest vector. A wider one is held in parts.
    pub const WIDEST_PART: u32 = 16;

    pub fn new() -> Self {
        let mut function = Self { dynamic_shared_alignment: 16, ..Self::default() };
        function.add_block();
        function
    }

    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    pub fn add_value(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.values.push(Inst { op, ty, args: gather(args, |arg| arg) })
    }

    pub fn add_parameter(&mut self, block: Block, ty: Type) -> Value {
        let parameter = self.add_value(Op::Parameter, ty, &[]);
        self.blocks[block].parameters.push(parameter);
        parameter
    }

    /// Returns the offset of the new shared memory.
    pub fn add_shared(&mut self, layout: Layout) -> u64 {
        let offset = self.shared_bytes.next_multiple_of(layout.alignment);
        self.shared_bytes = offset + layout.size;
        offset
    }

    /// Returns its offset.
    pub fn add_local_word(&mut self) -> u32 {
        self.local_bytes = self.local_bytes.next_multiple_of(4) + 4;
        self.local_bytes as u32 - 4
    }

    pub fn dynamic_shared_offset(&self) -> u64 {
        self.shared_bytes.next_multiple_of(self.dynamic_shared_alignment)
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        let (bits, values) = (bits & ty.mask(), &mut self.values);
        *self
            .constants
            .entry((ty, bits))
            .or_insert_with(|| values.push(Inst { op: Op::Const(bits), ty, args: Values::new() }))
    }

    pub fn input(&mut self, input: Input, ty: Type) -> Value {
        let values = &mut self.values;
        *self.inputs.entry(input).or_insert_with(|| values.push(Inst { op: Op::Input(input), ty, args: Values::new() }))
    }

    /// Every input that has been asked for, in a fixed order.
    pub fn inputs(&self) -> Vec<(Value, Input)> {
        let mut inputs: Vec<_> = self.inputs.iter().map(|(&input, &value)| (value, input)).collect();
        inputs.sort_unstable_by_key(|&(value, _)| value);
        inputs
    }

    /// How often `blocks` use each value.
    pub fn use_counts(&self, blocks: &[Block]) -> SecondaryMap<Value, u32> {
        let mut counts = SecondaryMap::with_capacity(self.values.len());
        for data in blocks.iter().map(|&block| &self.blocks[block]) {
            let passed = data.terminator.edges().iter().flat_map(|edge| &edge.args);
            let args = data.insts.iter().flat_map(|&value| &self[value].args).chain(passed).copied();
            args.chain(data.terminator.condition()).for_each(|arg| counts[self.resolve(arg)] += 1);
        }
        counts
    }

    /// Those of [`Function::inputs`] that something refers to.
    pub fn used_inputs(&self, cfg: &Cfg) -> Vec<(Value, Input)> {
        let uses = self.use_counts(&cfg.order);
        self.inputs().into_iter().filter(|&(value, _)| uses[value] > 0).collect()
    }

    /// Replaces inputs with values that are worked out once, when the thread starts.
    pub fn replace_inputs(&mut self, define: impl for<'b> FnOnce(&'b Builder) -> Vec<(Input, Val<'b>)>) {
        let body = self.add_block();
        self.blocks[body] = std::mem::take(&mut self.blocks[Self::ENTRY]);
        // A definition may refer to the very input that it replaces.
        let old = std::mem::take(&mut self.inputs);
        let definitions: FxHashMap<_, _> = Builder::edit(self, |b| {
            let definitions = define(b).into_iter().map(|(input, value)| (input, value.id)).collect();
            b.jump(body);
            definitions
        });
        let mut old = Vec::from_iter(old);
        old.sort_unstable_by_key(|&(_, value)| value);
        for (input, value) in old {
            let replacement = definitions.get(&input).copied().unwrap_or_else(|| self.input(input, self[value].ty));
            self.alias(value, replacement);
        }
    }

    /// The type of the elements that an access moves.
    pub fn element_type(&self, inst: &Inst) -> Type {
        inst.args.get(2).map_or(inst.ty, |&value| self[value].ty)
    }

    pub fn as_constant(&self, value: Value) -> Option<u64> {
        match self[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// Makes `value` stand for `replacement`. The next [`rewrite`] updates its uses.
    pub fn alias(&mut self, value: Value, replacement: Value) {
        let inst = &mut self.values[value];
        if let Op::Input(input) = inst.op
            && self.inputs.get(&input) == Some(&value)
        {
            self.inputs.remove(&input);
        }
        (inst.op, inst.args) = (Op::Alias, Values::from_slice(&[replacement]));
    }

    pub fn resolve(&self, mut value: Value) -> Value {
        while matches!(self[value].op, Op::Alias) {
            value = self[value].args[0];
        }
        value
    }

    pub fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> + '_ {
        self.blocks[block].terminator.edges().iter().map(|edge| edge.to)
    }

    /// A quick test for a pass that has nothing to do without such an instruction. It counts dead ones too.
    pub fn mentions(&self, is_wanted: impl Fn(&Inst) -> bool) -> bool {
        self.values.values().any(is_wanted)
    }

    /// The instructions of `blocks`, in order.
    pub fn insts<'a>(&'a self, blocks: &'a [Block]) -> impl Iterator<Item = (Block, Value, &'a Inst)> + 'a {
        blocks
            .iter()
            .flat_map(move |&block| self.blocks[block].insts.iter().map(move |&value| (block, value, &self[value])))
    }
}

#[test]
fn instructions_stay_small() {
    assert_eq!(size_of::<Inst>(), 48);
}
