//! Accesses by some of a vector's lanes.
//!
//! Gathers and scatters are those of `SPV_INTEL_masked_gather_scatter`. For what SPIR-V cannot say, such as a
//! masked access to a whole vector, a module imports LLVM's intrinsics, which Intel's CPU runtime resolves.

use super::Emitter;
use super::memory::storage_class;
use super::writer::Kind;
use crate::ir::*;
use rspirv::dr::Operand::{IdRef, LiteralBit32};
use rspirv::spirv::{Capability, FunctionControl, Op as Spirv, StorageClass, Word};

/// One kind of masked access.
#[derive(Clone, Copy, PartialEq)]
pub struct Masked {
    op: Row,
    element: Type,
    is_float: bool,
}

impl Masked {
    fn is_load(self) -> bool {
        matches!(self.op, Row::Load(_) | Row::Gather(_))
    }

    fn is_consecutive(self) -> bool {
        matches!(self.op, Row::Load(_) | Row::Store(_))
    }

    fn intrinsic(self, class: StorageClass, lanes: u32) -> String {
        let address_space = match class {
            StorageClass::Function => 0,
            StorageClass::Workgroup => 3,
            _ => 1,
        };
        let (verb, letter) = (if self.is_load() { "load" } else { "store" }, if self.is_float { 'f' } else { 'i' });
        format!("llvm.masked.{verb}.v{lanes}{letter}{}.p{address_space}", self.element.bits())
    }

    fn kind(self) -> Kind {
        Kind::scalar(self.element, self.is_float)
    }
}

/// An offset as a signed 32-bit value, and a factor that an instruction's address can have.
fn scaled_word(function: &Function, offset: Value) -> Option<(Value, u32)> {
    let (widened, scale) = match &function[offset] {
        Inst { op: Op::Binary(Binary::Mul), args, .. } => (args[0], function.as_constant(args[1])?),
        _ => (offset, 1),
    };
    let word = *function[widened].args.first()?;
    let is_signed_word = function[widened].op == Op::Unary(Unary::SignExtend) && function[word].ty == Type::B32;
    (is_signed_word && [1, 2, 4, 8].contains(&scale)).then_some((word, scale as u32))
}

impl Emitter<'_> {
    pub(super) fn masked(&mut self, op: Row, space: Space, value: Value, inst: &Inst) -> Word {
        let moved = if inst.ty == Type::Void { inst.args[2] } else { value };
        let access = Masked { op, element: self.function[moved].ty, is_float: self.is_float[moved] };
        if let Row::Gather(_) = op
            && let Some(gathered) = self.gather_words(access, space, inst)
        {
            return gathered;
        }
        let place =
            if access.is_consecutive() { self.part_pointer(space, moved, inst) } else { self.addresses(space, inst) };
        let operands = [place, self.operand(inst.args[2], access.is_float), self.integer(inst.args[3])];
        let class = storage_class(space);
        if self.target.has_masked_access(access.element, access.is_consecutive()) {
            return self.in_place(access, class, operands);
        }
        // The back end will write out a branch for each lane, and once is enough.
        let known = self.outlined.iter().find(|known| known.0 == access).map(|known| known.1);
        let function = known.unwrap_or_else(|| self.outline(access, class));
        let (result, _) = self.types(access, class);
        self.w.of_ids(Spirv::FunctionCall, result, &[&[function], &operands[..]].concat())
    }

    /// With addresses of 64 bits a gather takes two instructions, and with offsets of 32 it takes one.
    fn gather_words(&mut self, access: Masked, space: Space, inst: &Inst) -> Option<Word> {
        if access.element != Type::B32 || self.part_lanes() != 16 || !self.target.has_masked_access(Type::B32, false) {
            return None;
        }
        let words = self.w.ty(Kind::Integer(Type::B32));
        let (start, offsets, scale) = match self.area_start(space) {
            Some(start) => {
                let parts = self.operands(&inst.args[..2], false);
                (start, self.w.of_ids(Spirv::IAdd, words, &parts), 1)
            }
            None => {
                let (index, scale) = scaled_word(self.function, inst.args[1])?;
                (self.in_part(None, |this| this.integer(inst.args[0])), self.integer(index), scale)
            }
        };
        let (result, [_, values, mask]) = self.types(access, storage_class(space));
        let (pointer, word) =
            self.in_part(None, |this| (this.byte_pointer(StorageClass::Function), this.w.ty(Kind::Integer(Type::B32))));
        let name = format!("llvm.x86.avx512.mask.gather.dp{}.512", if access.is_float { 's' } else { 'i' });
        let function = self.w.import(name, result, &[values, pointer, words, mask, word]);
        let base = self.w.of_ids(Spirv::ConvertUToPtr, pointer, &[start]);
        let operands = [
            function,
            self.operand(inst.args[2], access.is_float),
            base,
            offsets,
            self.integer(inst.args[3]),
            self.w.word(scale),
        ];
        Some(self.w.of_ids(Spirv::FunctionCall, result, &operands))
    }

    /// The address of shared or local memory, as an integer.
    fn area_start(&mut self, space: Space) -> Option<Word> {
        let (area, long) = (self.area(space)?, self.in_part(None, |this| this.w.ty(Kind::Integer(Type::B64))));
        Some(self.w.of_ids(Spirv::ConvertPtrToU, long, &[area]))
    }

    /// Each lane's address, as an integer.
    fn addresses(&mut self, space: Space, inst: &Inst) -> Word {
        let longs = self.w.ty(Kind::Integer(Type::B64));
        let (base, mut offsets) = (self.integer(inst.args[0]), self.integer(inst.args[1]));
        let Some(start) = self.area_start(space) else { return self.w.of_ids(Spirv::IAdd, longs, &[base, offsets]) };
        let words = self.w.ty(Kind::Integer(Type::B32));
        offsets = self.w.of_ids(Spirv::IAdd, words, &[base, offsets]);
        offsets = self.w.of_ids(Spirv::SConvert, longs, &[offsets]);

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
            let function = self.w.import(access.intrinsic(class, self.part_lanes()), result, &in_order(types, word));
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
        self.outlined.push((access, id));
        id
    }
}
