//! A SPIR-V module under construction. Types and constants are declared on first use; code goes straight to words.

use crate::ir::Type;
use rspirv::binary::Assemble;
use rspirv::dr::{self, Operand};
use rspirv::spirv::{self, BuiltIn, Capability, FunctionControl, Op, OpenclStd100Op as CLOp, StorageClass, Word};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Kind {
    Void,
    /// Or a Boolean.
    Integer(Type),
    Float(Type),
    Vector(Word, u32),
    Pointer(StorageClass, Word),
}

impl Kind {
    pub fn scalar(ty: Type, is_float: bool) -> Self {
        if is_float { Self::Float(ty) } else { Self::Integer(ty) }
    }
}

pub struct Writer {
    /// Everything that comes before the functions.
    pub module: dr::Builder,
    /// The function that is being written.
    pub words: Vec<Word>,
    imports: FxHashMap<String, Word>,
    declarations: Vec<Word>,
    definitions: Vec<Word>,
    /// Above 1, a scalar kind stands for a vector of this many.
    pub lanes: u32,
    types: FxHashMap<Kind, Word>,
    constants: FxHashMap<(Kind, u64), Word>,
    capabilities: Vec<Capability>,
    extensions: Vec<&'static str>,
    opencl: Word,
}

impl Writer {
    pub fn new() -> Self {
        let mut module = dr::Builder::new();
        module.set_version(1, 3);
        module.memory_model(spirv::AddressingModel::Physical64, spirv::MemoryModel::OpenCL);
        Self {
            opencl: module.ext_inst_import("OpenCL.std"),
            module,
            words: Vec::new(),
            imports: FxHashMap::default(),
            declarations: Vec::new(),
            definitions: Vec::new(),
            lanes: 1,
            types: FxHashMap::default(),
            constants: FxHashMap::default(),
            capabilities: vec![Capability::Addresses, Capability::Kernel],
            extensions: Vec::new(),
        }
    }

    pub fn finish(mut self) -> Vec<Word> {
        self.capabilities.iter().for_each(|&capability| self.module.capability(capability));
        self.extensions.iter().for_each(|&extension| self.module.extension(extension));
        [self.module.module().assemble(), self.declarations, self.definitions].concat()
    }

    pub fn requires(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    pub fn require(&mut self, capability: Capability) {
        if !self.requires(capability) {
            self.capabilities.push(capability);
        }
    }

    pub fn require_extension(&mut self, extension: &'static str, capability: Capability) {
        if !self.extensions.contains(&extension) {
            self.extensions.push(extension);
        }
        self.require(capability);
    }

    pub fn ty(&mut self, kind: Kind) -> Word {
        let kind = self.widened(kind);
        self.exact_type(kind)
    }

    fn widened(&mut self, kind: Kind) -> Kind {
        if self.lanes > 1 && matches!(kind, Kind::Integer(_) | Kind::Float(_)) {
            Kind::Vector(self.exact_type(kind), self.lanes)
        } else {
            kind
        }
    }

    fn exact_type(&mut self, kind: Kind) -> Word {
        if let Some(&id) = self.types.get(&kind) {
            return id;
        }
        match kind {
            Kind::Integer(Type::B8) => self.require(Capability::Int8),
            Kind::Integer(Type::B16) => self.require(Capability::Int16),
            Kind::Integer(Type::B64) => self.require(Capability::Int64),
            Kind::Float(Type::B16) => self.require(Capability::Float16),
            Kind::Float(Type::B64) => self.require(Capability::Float64),
            Kind::Vector(_, 8..) => self.require(Capability::Vector16),
            _ => {}
        }
        let id = match kind {
            Kind::Void => self.module.type_void(),
            Kind::Integer(Type::Bool) => self.module.type_bool(),
            Kind::Integer(ty) => self.module.type_int(ty.bits(), 0),
            Kind::Float(ty) => self.module.type_float(ty.bits(), None),
            Kind::Vector(element, count) => self.module.type_vector(element, count),
            Kind::Pointer(class, pointee) => self.module.type_pointer(None, class, pointee),
        };
        self.types.insert(kind, id);
        id
    }

    pub fn constant(&mut self, kind: Kind, bits: u64) -> Word {
        let (scalar, vector) = (self.scalar_constant(kind, bits), self.widened(kind));
        if vector == kind {
            return scalar;
        }

        let (ty, module, lanes) = (self.exact_type(vector), &mut self.module, self.lanes as usize);
        *self
            .constants
            .entry((vector, scalar.into()))
            .or_insert_with(|| module.constant_composite(ty, vec![scalar; lanes]))
    }

    /// The numbers of the lanes in one part of a vector.
    pub fn lane_numbers(&mut self, part: u32) -> Word {
        let (kind, first) = (Kind::Integer(Type::B32), part * self.lanes);
        let numbers: Vec<_> = (first..first + self.lanes).map(|lane| self.scalar_constant(kind, lane.into())).collect();
        let ty = self.ty(kind);
        self.module.constant_composite(ty, numbers)
    }

    fn scalar_constant(&mut self, kind: Kind, bits: u64) -> Word {
        if let Some(&id) = self.constants.get(&(kind, bits)) {
            return id;
        }
        let ty = self.exact_type(kind);
        let id = match kind {
            Kind::Integer(Type::Bool) if bits == 0 => self.module.constant_false(ty),
            Kind::Integer(Type::Bool) => self.module.constant_true(ty),
            Kind::Integer(Type::B64) | Kind::Float(Type::B64) => self.module.constant_bit64(ty, bits),
            _ => self.module.constant_bit32(ty, bits as u32),
        };
        self.constants.insert((kind, bits), id);
        id
    }

    pub fn word(&mut self, value: u32) -> Word {
        self.scalar_constant(Kind::Integer(Type::B32), value.into())
    }

    /// Declares one of the built-in vectors of three sizes. Gives the variable and the vector's type.
    pub fn built_in(&mut self, built_in: BuiltIn) -> (Word, Word) {
        let long = self.ty(Kind::Integer(Type::B64));
        let vector = self.ty(Kind::Vector(long, 3));
        let pointer = self.ty(Kind::Pointer(StorageClass::Input, vector));
        let variable = self.module.variable(pointer, None, StorageClass::Input, None);
        self.module.decorate(variable, spirv::Decoration::BuiltIn, [built_in.into()]);
        self.module.decorate(variable, spirv::Decoration::Constant, []);
        (variable, vector)
    }

    /// Each parameter is a type and an id.
    fn function_header(&mut self, result: Word, control: FunctionControl, parameters: &[(Word, Word)]) -> Word {
        let signature = self.module.type_function(result, parameters.iter().map(|&(ty, _)| ty));
        let id = self.value(Op::Function, result, [control.into(), Operand::IdRef(signature)]);
        parameters.iter().for_each(|&(ty, id)| self.write(Op::FunctionParameter, Some(ty), Some(id), []));
        id
    }

    /// Starts a function and its first block.
    pub fn begin_function(&mut self, result: Word, control: FunctionControl, parameters: &[(Word, Word)]) -> Word {
        let (id, label) = (self.function_header(result, control, parameters), self.module.id());
        self.write(Op::Label, None, Some(label), []);
        id
    }

    pub fn end_function(&mut self) {
        self.statement(Op::FunctionEnd, []);
        self.definitions.append(&mut self.words);
    }

    /// Declares a function that the back end provides.
    pub fn import(&mut self, name: String, result: Word, types: &[Word]) -> Word {
        if let Some(&id) = self.imports.get(&name) {
            return id;
        }
        let parameters: Vec<_> = types.iter().map(|&ty| (ty, self.module.id())).collect();
        let start = self.words.len();
        let id = self.function_header(result, FunctionControl::NONE, &parameters);
        self.statement(Op::FunctionEnd, []);
        self.declarations.extend(self.words.drain(start..));
        self.require(Capability::Linkage);
        self.module.decorate(
            id,
            spirv::Decoration::LinkageAttributes,
            [name.as_str().into(), spirv::LinkageType::Import.into()],
        );
        self.imports.insert(name, id);
        id
    }

    pub fn write(&mut self, op: Op, ty: Option<Word>, id: Option<Word>, operands: impl IntoIterator<Item = Operand>) {
        let start = self.words.len();
        self.words.push(op as Word);
        self.words.extend(ty.into_iter().chain(id));
        operands.into_iter().for_each(|operand| operand.assemble_into(&mut self.words));
        self.words[start] |= ((self.words.len() - start) as Word) << 16;
    }

    pub fn statement(&mut self, op: Op, operands: impl IntoIterator<Item = Operand>) {
        self.write(op, None, None, operands);
    }

    pub fn value(&mut self, op: Op, ty: Word, operands: impl IntoIterator<Item = Operand>) -> Word {
        let id = self.module.id();
        self.write(op, Some(ty), Some(id), operands);
        id
    }

    pub fn of_ids(&mut self, op: Op, ty: Word, ids: &[Word]) -> Word {
        self.value(op, ty, ids.iter().copied().map(Operand::IdRef))
    }

    pub fn extract(&mut self, ty: Word, vector: Word, index: u32) -> Word {
        self.value(Op::CompositeExtract, ty, [Operand::IdRef(vector), Operand::LiteralBit32(index)])
    }

    /// Calls a function of OpenCL's library.
    pub fn call(&mut self, function: CLOp, ty: Word, ids: &[Word]) -> Word {
        let head = [Operand::IdRef(self.opencl), Operand::LiteralExtInstInteger(function as u32)];
        self.value(Op::ExtInst, ty, head.into_iter().chain(ids.iter().copied().map(Operand::IdRef)))
    }
}
