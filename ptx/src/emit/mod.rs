//! Writes the IR as SPIR-V. Only this module knows SPIR-V.

mod arithmetic;
mod collectives;
mod floats;
mod masked;
mod memory;
mod rows;
mod writer;

use crate::analysis::Vectors;
use crate::error::{Result, internal};
use crate::ir::*;
use crate::passes::Mapping;
use crate::{Argument, Target, WorkItems};
use cranelift_entity::SecondaryMap;
use rspirv::dr::Operand::IdRef;
use rspirv::spirv::{self, BuiltIn, Capability, ExecutionMode, Op as Spirv, Word};
use writer::{Kind, Writer};

/// `uint4`, as a vector type hint.
const FOUR_WORDS: u32 = 4 << 16 | 2;

pub struct Emitted {
    pub spirv: Vec<u32>,
    pub arguments: Vec<Argument>,
    pub uses_f64: bool,
}

struct Emitter<'f> {
    function: &'f Function,
    w: Writer,
    target: &'f Target,
    /// The function for each masked access that is not done in place.
    outlined: Vec<(masked::Masked, Word)>,
    /// Whether each value is held as a float.
    is_float: SecondaryMap<Value, bool>,
    is_vector: SecondaryMap<Value, bool>,
    /// The part of a vector that is being written.
    part: Option<usize>,
    ids: SecondaryMap<Value, [Word; rows::MOST_PARTS]>,
    memory: memory::Areas,
}

/// A block, apart from its phis, which need the blocks after it.
#[derive(Clone, Default)]
struct Written {
    label: Word,
    words: std::ops::Range<usize>,
    /// The label that each edge comes from, and what it passes.
    incoming: Vec<(Word, Vec<Word>)>,
}

pub fn emit(function: &Function, target: &Target, mapping: &Mapping, name: &str) -> Result<Emitted> {
    let cfg = Cfg::new(function);
    verify(function, &cfg)?;
    let mut emitter = Emitter::new(function, &cfg, target);
    let inputs = function.used_inputs(&cfg);
    let (entry, arguments) = emitter.begin_kernel(&cfg, &inputs);
    let interface = emitter.read_built_ins(&inputs)?;
    emitter.blocks(&cfg)?;

    let mut w = emitter.w;
    let module = &mut w.module;
    module.entry_point(spirv::ExecutionModel::Kernel, entry, name, interface);
    module.execution_mode(entry, ExecutionMode::ContractionOff, []);
    if mapping.threads().is_some() {
        module.execution_mode(entry, ExecutionMode::LocalSize, mapping.group_size([1; 3]));
    }
    // This keeps the CPU runtime's own vectoriser away. It takes minutes over code that is vectors already, and crashes
    // on some that is meant for a GPU.
    let is_modelled = !target.is_native && target.work_items == WorkItems::Lanes;
    if mapping.is_vectorised || (is_modelled && mapping.sub_group_size.is_none()) {
        module.execution_mode(entry, ExecutionMode::VecTypeHint, [FOUR_WORDS]);
    }
    if let Some(size) = mapping.sub_group_size {
        module.execution_mode(entry, ExecutionMode::SubgroupSize, [size]);
        w.require(Capability::SubgroupDispatch);
    }
    let uses_f64 = w.requires(Capability::Float64);
    Ok(Emitted { spirv: w.finish(), arguments, uses_f64 })
}

impl<'f> Emitter<'f> {
    fn new(function: &'f Function, cfg: &Cfg, target: &'f Target) -> Self {
        Self {
            function,
            target,
            w: Writer::new(),
            outlined: Vec::new(),
            is_float: floats::choose(function, cfg),
            is_vector: Vectors::new(function, cfg).values,
            part: None,
            ids: SecondaryMap::with_capacity(function.values.len()),
            memory: memory::Areas::default(),
        }
    }

    fn begin_kernel(&mut self, cfg: &Cfg, inputs: &[(Value, Input)]) -> (Word, Vec<Argument>) {
        let (mut arguments, mut parameters) = (Vec::new(), Vec::new());
        for &(value, input) in inputs {
            if let Input::Argument(argument) = input {
                self.ids[value][0] = self.w.module.id();
                arguments.push(argument);
                let is_pointer = matches!(argument, Argument::Pointer(_));
                let ty = if is_pointer {
                    // Bytes could be unaligned, and Intel's compiler would add a correction to each offset.
                    let word = self.w.ty(Kind::Integer(Type::B32));
                    self.w.ty(Kind::Pointer(spirv::StorageClass::CrossWorkgroup, word))
                } else {
                    self.type_of(value)
                };
                parameters.push((ty, self.ids[value][0]));
            }
        }
        let shared = self.shared_parameter(cfg);
        arguments.extend(shared.map(|_| Argument::Shared));
        parameters.extend(shared);

        let void = self.w.ty(Kind::Void);
        let entry = self.w.begin_function(void, spirv::FunctionControl::NONE, &parameters);
        self.declare_memory(cfg, shared.map(|(_, id)| id));
        (entry, arguments)
    }

    /// Gives the variables that the entry point must list.
    fn read_built_ins(&mut self, inputs: &[(Value, Input)]) -> Result<Vec<Word>> {
        let mut variables = Vec::<(BuiltIn, Word, Word)>::new();
        for &(value, input) in inputs {
            let (built_in, axis) = match input {
                Input::Argument(_) => continue,
                Input::LocalId(0) if self.is_vector[value] => {
                    self.each_part(value, |this, part| this.ids[value][part] = this.w.lane_numbers(part as u32));
                    continue;
                }
                Input::LocalId(axis) => (BuiltIn::LocalInvocationId, axis),
                Input::WideLocalId => (BuiltIn::LocalInvocationId, 0),
                Input::GroupId(axis) => (BuiltIn::WorkgroupId, axis),
                _ => return Err(internal!("{input:?} was not mapped")),
            };
            let long = self.w.ty(Kind::Integer(Type::B64));
            let vector = variables.iter().find(|known| known.0 == built_in).map(|known| known.2).unwrap_or_else(|| {
                let (variable, ty) = self.w.built_in(built_in);
                variables.push((built_in, variable, self.w.of_ids(Spirv::Load, ty, &[variable])));
                variables[variables.len() - 1].2
            });
            let wide = self.w.extract(long, vector, axis.into());
            let ty = self.w.ty(Kind::Integer(self.function[value].ty));
            self.ids[value][0] = if ty == long { wide } else { self.w.of_ids(Spirv::UConvert, ty, &[wide]) };
            self.is_float[value] = false;
        }
        Ok(variables.iter().map(|known| known.1).collect())
    }

    fn blocks(&mut self, cfg: &Cfg) -> Result<()> {
        let function = self.function;
        let mut written = SecondaryMap::<Block, Written>::with_capacity(function.blocks.len());
        for &block in &cfg.order {
            written[block].label = self.w.module.id();
            for &parameter in &function.blocks[block].parameters {
                self.each_part(parameter, |this, part| this.ids[parameter][part] = this.w.module.id());
            }
        }
        self.w.statement(Spirv::Branch, [IdRef(written[Function::ENTRY].label)]);
        let prologue = std::mem::take(&mut self.w.words);
        for &block in &cfg.order {
            let start = self.w.words.len();
            for &value in &function.blocks[block].insts {
                for part in 0..self.parts(value) {
                    let vector_part = self.is_vector[value].then_some(part);
                    self.ids[value][part] =
                        self.in_part(vector_part, |this| this.instruction(value, &function[value]))?;
                }
            }
            self.terminator(block, &mut written);
            written[block].words = start..self.w.words.len();
        }
        let bodies = std::mem::replace(&mut self.w.words, prologue);
        for &block in &cfg.order {
            let Written { label, words, incoming } = &written[block];
            self.w.write(Spirv::Label, None, Some(*label), []);
            let mut index = 0;
            for &parameter in &function.blocks[block].parameters {
                self.each_part(parameter, |this, part| {
                    let pairs = incoming.iter().flat_map(|(from, args)| [IdRef(args[index]), IdRef(*from)]);
                    let ty = this.type_of(parameter);
                    this.w.write(Spirv::Phi, Some(ty), Some(this.ids[parameter][part]), pairs);
                    index += 1;
                });
            }
            self.w.words.extend_from_slice(&bodies[words.clone()]);
        }
        self.w.end_function();
        Ok(())
    }

    fn terminator(&mut self, block: Block, written: &mut SecondaryMap<Block, Written>) {
        let function = self.function;
        let terminator = &function.blocks[block].terminator;
        // A phi has one value for each block, so a second edge to the same place goes by way of another.
        let detour = matches!(terminator.edges(), [first, second] if first.to == second.to).then(|| self.w.module.id());
        for (edge, from) in terminator.edges().iter().zip([None, detour]) {
            let mut args = Vec::new();
            for (&arg, &parameter) in edge.args.iter().zip(&function.blocks[edge.to].parameters) {
                self.each_part(parameter, |this, _| args.push(this.operand(arg, this.is_float[parameter])));
            }
            let incoming = (from.unwrap_or(written[block].label), args);
            written[edge.to].incoming.push(incoming);
        }
        match terminator {
            Terminator::Return => self.w.statement(Spirv::Return, []),
            Terminator::Jump(edge) => self.w.statement(Spirv::Branch, [IdRef(written[edge.to].label)]),
            Terminator::Branch(condition, [then, otherwise]) => {
                let (condition, second) = (self.integer(*condition), written[otherwise.to].label);
                self.w.statement(
                    Spirv::BranchConditional,
                    [condition, written[then.to].label, detour.unwrap_or(second)].map(IdRef),
                );
                if detour.is_some() {
                    self.w.write(Spirv::Label, None, detour, []);
                    self.w.statement(Spirv::Branch, [IdRef(second)]);
                }
            }
        }
    }

    fn instruction(&mut self, value: Value, inst: &Inst) -> Result<Word> {
        Ok(match inst.op {
            Op::Binary(op) => self.binary(op, inst),
            Op::Compare(op) => self.compare(op, inst),
            Op::Select => self.select(value, inst),
            Op::Unary(op) => self.unary(op, inst),
            Op::Float(op) => self.float_arithmetic(op, inst),
            Op::FloatCompare(op) => self.float_compare(op, inst),
            Op::Convert(conversion, rounding) => self.convert(conversion, rounding, value, inst),
            Op::Load(access) => self.load(access, value, inst),
            Op::Extract(index) => {
                let ty = self.type_of(value);
                self.w.extract(ty, self.ids[inst.args[0]][0], index.into())
            }
            Op::Store(access) => self.store(access, inst),
            Op::Atomic(atomic) => self.atomic(atomic, inst),
            Op::Fence(_)
            | Op::Clock
            | Op::Warp(_)
            | Op::ActiveLanes
            | Op::GroupBarrier
            | Op::SharedBarrier
            | Op::GroupSum
            | Op::GroupAny => self.collective(inst),
            Op::Row(op) => self.row(op, value, inst),
            other => return Err(internal!("{other} was not lowered")),
        })
    }

    fn type_of(&mut self, value: Value) -> Word {
        self.w.ty(Kind::scalar(self.function[value].ty, self.is_float[value]))
    }

    /// The value as a float or as an integer.
    fn operand(&mut self, value: Value, as_float: bool) -> Word {
        let inst = &self.function[value];
        let kind = Kind::scalar(inst.ty, as_float);
        match inst.op {
            Op::Const(bits) => self.w.constant(kind, bits),
            // A back end may do anything with its own undefined value; a register just holds something.
            Op::Undefined => self.w.constant(kind, 0),
            _ if self.part.is_some() && !self.is_vector[value] => {
                let scalar = self.in_part(None, |this| this.operand(value, as_float));
                self.splat(scalar, kind)
            }
            _ => {
                let id = self.ids[value][self.part.unwrap_or(0)];
                if self.is_float[value] == as_float {
                    return id;
                }
                let ty = self.w.ty(kind);
                self.w.of_ids(Spirv::Bitcast, ty, &[id])
            }
        }
    }

    fn integer(&mut self, value: Value) -> Word {
        self.operand(value, false)
    }

    fn operands(&mut self, values: &[Value], as_float: bool) -> smallvec::SmallVec<[Word; 4]> {
        let mut ids = smallvec::SmallVec::new();
        values.iter().for_each(|&value| ids.push(self.operand(value, as_float)));
        ids
    }
}
