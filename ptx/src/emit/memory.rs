//! Loads, stores and atomics.

use super::Emitter;
use super::collectives::{scope, semantics};
use super::writer::Kind;
use crate::Argument;
use crate::ir::*;
use rspirv::dr::Operand::{self, IdRef};
use rspirv::spirv::{Capability, Decoration, MemoryAccess, Op as Spirv, StorageClass, Word};

/// Where shared and local memory start.
#[derive(Default)]
pub struct Areas {
    /// A pointer to bytes.
    shared: Word,
    /// A pointer to elements of `local_unit`.
    local: Word,
    /// The type of every local access, if they all have one; a back end can then keep the array in registers, or
    /// interleave the lanes' copies. Otherwise bytes.
    local_unit: Option<Kind>,
}

pub fn storage_class(space: Space) -> StorageClass {
    match space {
        Space::Shared => StorageClass::Workgroup,
        Space::Local => StorageClass::Function,
        _ => StorageClass::CrossWorkgroup,
    }
}

impl Emitter<'_> {
    /// The type and id of the argument for shared memory, if any is used. Its type asks for the widest alignment.
    pub(super) fn shared_parameter(&mut self, cfg: &Cfg) -> Option<(Word, Word)> {
        self.function.insts(&cfg.order).any(|(.., inst)| inst.op.space() == Some(Space::Shared)).then(|| {
            let word = self.w.ty(Kind::Integer(Type::B32));
            let widest = self.w.ty(Kind::Vector(word, 4));
            (self.w.ty(Kind::Pointer(StorageClass::Workgroup, widest)), self.w.module.id())
        })
    }

    pub(super) fn declare_memory(&mut self, cfg: &Cfg, shared: Option<Word>) {
        let function = self.function;
        let local_accesses = function.insts(&cfg.order).filter(|(.., inst)| inst.op.space() == Some(Space::Local));
        let mut types = local_accesses
            .map(|(_, value, inst)| (function.element_type(inst), self.is_float[*inst.args.get(2).unwrap_or(&value)]));
        if let Some((first, is_float)) = types.next() {
            let is_common = function.width == 0 && types.all(|(ty, _)| ty == first);
            let unit = if is_common { first } else { Type::B8 };
            let kind = Kind::scalar(unit, is_common && is_float);
            let (ty, length) =
                (self.w.ty(kind), self.w.word(function.local_bytes.max(1).div_ceil(unit.bytes().into()) as u32));
            let array = self.w.module.type_array(ty, length);
            let pointer = self.w.ty(Kind::Pointer(StorageClass::Function, array));
            let variable = self.w.value(Spirv::Variable, pointer, [StorageClass::Function.into()]);
            let element = self.w.ty(Kind::Pointer(StorageClass::Function, ty));
            self.memory.local = self.w.of_ids(Spirv::Bitcast, element, &[variable]);
            self.memory.local_unit = Some(kind);
            self.w.module.decorate(variable, Decoration::Alignment, [Operand::LiteralBit32(function.width.max(8) * 2)]);
        }
        if let Some(shared) = shared {
            let bytes = self.byte_pointer(StorageClass::Workgroup);
            self.memory.shared = self.w.of_ids(Spirv::Bitcast, bytes, &[shared]);
        }
    }

    /// Where shared or local memory starts.
    pub(super) fn area(&self, space: Space) -> Option<Word> {
        match space {
            Space::Shared => Some(self.memory.shared),
            Space::Local => Some(self.memory.local),
            _ => None,
        }
    }

    pub(super) fn byte_pointer(&mut self, class: StorageClass) -> Word {
        let byte = self.w.ty(Kind::Integer(Type::B8));
        self.w.ty(Kind::Pointer(class, byte))
    }

    pub(super) fn pointer(&mut self, space: Space, inst: &Inst, pointee: Word, more_bytes: u32) -> Word {
        let (mut address, offset, mut more_bytes) = (inst.args[0], inst.args[1], i64::from(more_bytes));
        // Shared addresses are small, so a constant can be added after they are widened, where it costs nothing.
        if let Inst { op: Op::Binary(Binary::Add), ty: Type::B32, args } = &self.function[address]
            && let Some(constant) = self.function.as_constant(args[1]).map(|bits| Type::B32.sign_extend(bits))
            && space == Space::Shared
            && constant.abs() < 1 << 30
        {
            (address, more_bytes) = (args[0], more_bytes + constant);
        }
        let is_pointer = matches!(self.function[address].op, Op::Input(Input::Argument(Argument::Pointer(_))));
        let address = self.integer(address);
        let class = storage_class(space);
        let (wanted, has_offset) =
            (self.w.ty(Kind::Pointer(class, pointee)), self.function.as_constant(offset) != Some(0));
        let (mut pointer, ty) = match (space, self.memory.local_unit) {
            (Space::Local, Some(unit @ (Kind::Integer(size) | Kind::Float(size)))) => {
                let (word, unit, places) =
                    (self.w.ty(Kind::Integer(Type::B32)), self.w.ty(unit), self.w.word(size.bytes().ilog2()));
                let (index, ty) = (
                    self.w.of_ids(Spirv::ShiftRightArithmetic, word, &[address, places]),
                    self.w.ty(Kind::Pointer(class, unit)),
                );
                (self.w.of_ids(Spirv::InBoundsPtrAccessChain, ty, &[self.memory.local, index]), ty)
            }
            (Space::Shared, _) => {
                let bytes = self.byte_pointer(class);
                (self.w.of_ids(Spirv::PtrAccessChain, bytes, &[self.memory.shared, address]), bytes)
            }
            _ if is_pointer => {
                let bytes = self.byte_pointer(class);
                (self.w.of_ids(Spirv::Bitcast, bytes, &[address]), bytes)
            }
            _ => {
                let ty = if has_offset || more_bytes != 0 { self.byte_pointer(class) } else { wanted };
                (self.w.of_ids(Spirv::ConvertUToPtr, ty, &[address]), ty)
            }
        };
        if has_offset {
            let offset = self.integer(offset);
            pointer = self.w.of_ids(Spirv::PtrAccessChain, ty, &[pointer, offset]);
        }
        if more_bytes != 0 {
            let more = self
                .w
                .constant(Kind::Integer(self.function[offset].ty), more_bytes as u64 & self.function[offset].ty.mask());
            pointer = self.w.of_ids(Spirv::PtrAccessChain, ty, &[pointer, more]);
        }
        if ty == wanted { pointer } else { self.w.of_ids(Spirv::Bitcast, wanted, &[pointer]) }
    }

    /// The type that is moved, the pointer to it, and the access's operands.
    fn place(&mut self, access: Access, inst: &Inst, is_float: bool) -> (Word, Word, [Operand; 2]) {
        let element = self.function.element_type(inst);
        let scalar = self.w.ty(Kind::scalar(element, is_float));
        let ty = if access.count == 1 { scalar } else { self.w.ty(Kind::Vector(scalar, access.count.into())) };
        let flags =
            if access.volatile { MemoryAccess::ALIGNED | MemoryAccess::VOLATILE } else { MemoryAccess::ALIGNED };
        let aligned_elements = if self.function.width == 0 || access.volatile { access.count.into() } else { 1 };
        let alignment = (element.bytes() * aligned_elements).min(16);
        (ty, self.pointer(access.space, inst, ty, 0), [flags.into(), Operand::LiteralBit32(alignment)])
    }

    pub(super) fn load(&mut self, access: Access, value: Value, inst: &Inst) -> Word {
        let (ty, pointer, operands) = self.place(access, inst, self.is_float[value]);
        self.w.value(Spirv::Load, ty, [IdRef(pointer)].into_iter().chain(operands))
    }

    pub(super) fn store(&mut self, access: Access, inst: &Inst) -> Word {
        let is_float = self.is_float[inst.args[2]];
        let ((ty, pointer, operands), values) =
            (self.place(access, inst, is_float), self.operands(&inst.args[2..], is_float));
        let value = if access.count == 1 { values[0] } else { self.w.of_ids(Spirv::CompositeConstruct, ty, &values) };
        self.w.statement(Spirv::Store, [IdRef(pointer), IdRef(value)].into_iter().chain(operands));
        0
    }

    pub(super) fn atomic(&mut self, atomic: Atomic, inst: &Inst) -> Word {
        let (element, is_float) = (self.function.element_type(inst), atomic.op == AtomicOp::FloatAdd);
        if element == Type::B64 {
            self.w.require(Capability::Int64Atomics);
        }
        let ty = self.w.ty(Kind::scalar(element, is_float));
        let pointer = self.pointer(atomic.space, inst, ty, 0);
        let within = if atomic.space == Space::Shared { Scope::Block } else { atomic.scope };
        let mut ids = vec![pointer, self.w.word(scope(within)), self.w.word(semantics(atomic.acquire, atomic.release))];
        let mut operands = self.operands(&inst.args[2..], is_float);
        let op = match atomic.op {
            AtomicOp::Load => Spirv::AtomicLoad,
            AtomicOp::Store => {
                self.w.statement(Spirv::AtomicStore, ids.into_iter().chain(operands).map(IdRef));
                return 0;
            }
            AtomicOp::Exchange => Spirv::AtomicExchange,
            AtomicOp::CompareExchange => {
                ids.push(self.w.word(semantics(atomic.acquire, false)));
                operands.reverse();
                Spirv::AtomicCompareExchange
            }
            AtomicOp::FloatAdd => {
                self.w.require_extension("SPV_EXT_shader_atomic_float_add", Capability::AtomicFloat32AddEXT);
                Spirv::AtomicFAddEXT
            }
            AtomicOp::Integer(Binary::And) => Spirv::AtomicAnd,
            AtomicOp::Integer(Binary::Or) => Spirv::AtomicOr,
            AtomicOp::Integer(Binary::Xor) => Spirv::AtomicXor,
            AtomicOp::Integer(Binary::MinU) => Spirv::AtomicUMin,
            AtomicOp::Integer(Binary::MinS) => Spirv::AtomicSMin,
            AtomicOp::Integer(Binary::MaxU) => Spirv::AtomicUMax,
            AtomicOp::Integer(Binary::MaxS) => Spirv::AtomicSMax,
            AtomicOp::Integer(_) => Spirv::AtomicIAdd,
        };
        ids.extend(operands);
        self.w.of_ids(op, ty, &ids)
    }
}
