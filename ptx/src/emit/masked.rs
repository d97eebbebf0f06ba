//! Accesses by some of a vector's lanes.
//!
//! Gathers and scatters are those of `SPV_INTEL_masked_gather_scatter`. SPIR-V has no masked form of a whole-vector
//! access, so those import LLVM's intrinsics, which Intel's CPU runtime resolves.

use super::Emitter;
use super::memory::storage_class;
use super::writer::Kind;
use crate::ir::*;
use rspirv::dr::Operand::{self, IdRef, LiteralBit32};
use rspirv::spirv::{Capability, Decoration, FunctionControl, LinkageType, Op as Spirv, StorageClass, Word};

/// One kind of masked access.
#[derive(Clone, Copy, PartialEq)]
pub struct Masked {
    op: Row,
    element: Type,
    is_float: bool,
}

/// The functions that a module has so far, besides its kernel.
#[derive(Default)]
pub struct Functions {
    intrinsics: Vec<(Masked, Word)>,
    outlined: Vec<(Masked, Word)>,
}

impl Masked {
    fn is_load(self) -> bool {
        matches!(self.op, Row::Load(_) | Row::Gather(_))
    }

    fn is_consecutive(self) -> bool {
        matches!(self.op, Row::Load(_) | Row::Store(_))
    }

    fn kind(self) -> Kind {
        Kind::scalar(self.element, self.is_float)
    }
}

impl Emitter<'_> {
    pub(super) fn masked(&mut self, op: Row, space: Space, value: Value, inst: &Inst) -> Word {
        let moved = if inst.ty == Type::Void { inst.args[2] } else { value };
        let access = Masked { op, element: self.function[moved].ty, is_float: self.is_float[moved] };
        let place =
            if access.is_consecutive() { self.part_pointer(space, moved, inst) } else { self.addresses(space, inst) };
        let operands = [place, self.operand(inst.args[2], access.is_float), self.integer(inst.args[3])];
        let class = storage_class(space);
        if self.target.has_masked_access(access.element, access.is_consecutive()) {
            return self.in_place(access, class, operands);
        }
        // The back end will write out a branch for each lane, and once is enough.
        let known = self.functions.outlined.iter().find(|known| known.0 == access).map(|known| known.1);
        let function = known.unwrap_or_else(|| self.outline(access, class));
        let (result, _) = self.types(access, class);
        self.w.of_ids(Spirv::FunctionCall, result, &[&[function], &operands[..]].concat())
    }

    /// Each lane's address, as an integer.
    fn addresses(&mut self, space: Space, inst: &Inst) -> Word {
        let longs = self.w.ty(Kind::Integer(Type::B64));
        let (base, mut offsets) = (self.integer(inst.args[0]), self.integer(inst.args[1]));
        let Some(area) = self.area(space) else { return self.w.of_ids(Spirv::IAdd, longs, &[base, offsets]) };
        let words = self.w.ty(Kind::Integer(Type::B32));
        offsets = self.w.of_ids(Spirv::IAdd, words, &[base, offsets]);
        offsets = self.w.of_ids(Spirv::SConvert, longs, &[offsets]);
        let start = self.in_part(None, |this| {
            let long = this.w.ty(Kind::Integer(Type::B64));
            this.w.of_ids(Spirv::ConvertPtrToU, long, &[area])
        });
        let starts = self.splat(start, Kind::Integer(Type::B64));
        self.w.of_ids(Spirv::IAdd, longs, &[starts, offsets])
    }

    /// The types of the result, and of the place, the values and the mask.
    fn types(&mut self, access: Masked, class: StorageClass) -> (Word, [Word; 3]) {
        let values = self.w.ty(access.kind());
        let place = if access.is_consecutive() { Kind::Pointer(class, values) } else { Kind::Integer(Type::B64) };
        let result = if access.is_load() { values } else { self.w.ty(Kind::Void) };
        (result, [self.w.ty(place), values, self.w.ty(Kind::Integer(Type::Bool))])
    }

    fn in_place(&mut self, access: Masked, class: StorageClass, [place, values, mask]: [Word; 3]) -> Word {
        let ((result, types), bytes) = (self.types(access, class), access.element.bytes());
        if access.is_consecutive() {
            let (word, alignment) =
                self.in_part(None, |this| (this.w.ty(Kind::Integer(Type::B32)), this.w.word(bytes)));
            let in_order = |[place, values, mask]: [Word; 3], alignment| match access.is_load() {
                true => [place, alignment, mask, values],
                false => [values, place, alignment, mask],
            };
            let known = self.functions.intrinsics.iter().find(|known| known.0 == access).map(|known| known.1);
            let function = known.unwrap_or_else(|| self.import(access, class, result, in_order(types, word)));
            let operands = in_order([place, values, mask], alignment);
            return self.w.of_ids(Spirv::FunctionCall, result, &[&[function], &operands[..]].concat());
        }
        self.w.require_extension("SPV_INTEL_masked_gather_scatter", Capability::MaskedGatherScatterINTEL);
        let element = self.in_part(None, |this| this.w.ty(access.kind()));
        let pointer = self.w.ty(Kind::Pointer(class, element));
        let pointers = self.w.ty(Kind::Vector(pointer, self.part_lanes()));
        // The extension allows one conversion of the whole vector, but spirv-val does not know that.
        let long = self.in_part(None, |this| this.w.ty(Kind::Integer(Type::B64)));
        let lanes = Vec::from_iter((0..self.part_lanes()).map(|lane| {
            let address = self.w.extract(long, place, lane);
            self.w.of_ids(Spirv::ConvertUToPtr, pointer, &[address])
        }));
        let operands =
            [IdRef(self.w.of_ids(Spirv::CompositeConstruct, pointers, &lanes)), LiteralBit32(bytes), IdRef(mask)];
        if access.is_load() {
            return self.w.value(Spirv::MaskedGatherINTEL, result, operands.into_iter().chain([IdRef(values)]));
        }
        self.w.statement(Spirv::MaskedScatterINTEL, [IdRef(values)].into_iter().chain(operands));
        0
    }

    fn import(&mut self, access: Masked, class: StorageClass, result: Word, parameters: [Word; 4]) -> Word {
        let address_space = match class {
            StorageClass::Function => 0,
            StorageClass::Workgroup => 3,
            _ => 1,
        };
        let name = format!(
            "llvm.masked.{}.v{}{}{}.p{address_space}",
            if access.is_load() { "load" } else { "store" },
            self.part_lanes(),
            if access.is_float { 'f' } else { 'i' },
            access.element.bits()
        );
        let id = self.w.declare_function(result, &parameters);
        self.w.require(Capability::Linkage);
        self.w.module.decorate(id, Decoration::LinkageAttributes, [Operand::from(name), LinkageType::Import.into()]);
        self.functions.intrinsics.push((access, id));
        id
    }

    fn outline(&mut self, access: Masked, class: StorageClass) -> Word {
        let (result, types) = self.types(access, class);
        let (caller, parameters) = (std::mem::take(&mut self.w.words), types.map(|ty| (ty, self.w.module.id())));
        let id = self.w.begin_function(result, FunctionControl::DONT_INLINE, &parameters);
        let loaded = self.in_place(access, class, parameters.map(|(_, id)| id));
        match access.is_load() {
            true => self.w.statement(Spirv::ReturnValue, [IdRef(loaded)]),
            false => self.w.statement(Spirv::Return, []),
        }
        self.w.end_function();
        self.w.words = caller;
        self.functions.outlined.push((access, id));
        id
    }
}
