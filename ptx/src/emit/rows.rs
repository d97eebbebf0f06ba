//! Vectors. One that is wider than SPIR-V's widest is held in several parts.

use super::Emitter;
use super::writer::Kind;
use crate::ir::*;
use rspirv::dr::Operand::{IdRef, LiteralBit32};
use rspirv::spirv::{MemoryAccess, Op as Spirv, Word};

pub const MOST_PARTS: usize = 4;

impl Emitter<'_> {
    pub(super) fn part_lanes(&self) -> u32 {
        self.function.width.min(Function::WIDEST_PART)
    }

    pub(super) fn parts(&self, value: Value) -> usize {
        if self.is_vector[value] { self.function.width.div_ceil(self.part_lanes()) as usize } else { 1 }
    }

    /// Runs `write` with types and operands standing for one part of a vector, or for scalars.
    pub(super) fn in_part<T>(&mut self, part: Option<usize>, write: impl FnOnce(&mut Self) -> T) -> T {
        let lanes = if part.is_some() { self.part_lanes() } else { 1 };
        let before = (std::mem::replace(&mut self.part, part), std::mem::replace(&mut self.w.lanes, lanes));
        let result = write(self);
        (self.part, self.w.lanes) = before;
        result
    }

    /// Runs `write` for each part of `value`.
    pub(super) fn each_part(&mut self, value: Value, mut write: impl FnMut(&mut Self, usize)) {
        for part in 0..self.parts(value) {
            self.in_part(self.is_vector[value].then_some(part), |this| write(this, part));
        }
    }

    fn part_of(&mut self, value: Value, part: usize, as_float: bool) -> Word {
        self.in_part(Some(part), |this| this.operand(value, as_float))
    }

    fn shuffle(&mut self, ty: Word, first: Word, second: Word, lanes: impl Iterator<Item = u32>) -> Word {
        self.w.value(Spirv::VectorShuffle, ty, [IdRef(first), IdRef(second)].into_iter().chain(lanes.map(LiteralBit32)))
    }

    pub(super) fn splat(&mut self, scalar: Word, kind: Kind) -> Word {
        let (ty, zeros) = (self.w.ty(kind), self.w.constant(kind, 0));
        let first = self.w.value(Spirv::CompositeInsert, ty, [IdRef(scalar), IdRef(zeros), LiteralBit32(0)]);
        self.shuffle(ty, first, first, std::iter::repeat_n(0, self.part_lanes() as usize))
    }

    pub(super) fn row(&mut self, op: Row, value: Value, inst: &Inst) -> Word {
        let (lanes, part, is_float) = (self.part_lanes(), self.part.unwrap_or(0), self.is_float[value]);
        match op {
            Row::Any | Row::Lane(_) if !self.is_vector[inst.args[0]] => self.operand(inst.args[0], is_float),
            Row::Any => {
                let (boolean, booleans) = (self.type_of(value), self.in_part(Some(0), |this| this.type_of(value)));
                let parts: Vec<_> =
                    (0..self.parts(inst.args[0])).map(|part| self.part_of(inst.args[0], part, false)).collect();
                let merged = parts[1..]
                    .iter()
                    .fold(parts[0], |all, &part| self.w.of_ids(Spirv::LogicalOr, booleans, &[all, part]));
                self.w.of_ids(Spirv::Any, boolean, &[merged])
            }
            Row::Lane(lane) => {
                let (ty, vector) =
                    (self.type_of(value), self.part_of(inst.args[0], usize::from(lane) / lanes as usize, is_float));
                self.w.extract(ty, vector, u32::from(lane) % lanes)
            }
            Row::Join => {
                let scalars = self.in_part(None, |this| {
                    this.operands(&inst.args[part * lanes as usize..][..lanes as usize], is_float)
                });
                let ty = self.type_of(value);
                self.w.of_ids(Spirv::CompositeConstruct, ty, &scalars)
            }
            Row::Permute(index) => self.permute(
                value,
                inst,
                &self.function.permutations[index as usize][part * lanes as usize..][..lanes as usize],
            ),
            Row::Pick => {
                let (ty, last) = (self.type_of(value), self.function.width as usize / lanes as usize - 1);
                let function = self.w.import("llvm.x86.avx512.vpermi2var.d.512".into(), ty, &[ty; 3]);
                let [low, high] = [0, last].map(|part| self.part_of(inst.args[0], part, false));
                let sources = self.integer(inst.args[1]);
                self.w.of_ids(Spirv::FunctionCall, ty, &[function, low, sources, high])
            }
            Row::Load(space) | Row::Store(space) if self.function.as_constant(inst.args[3]) == Some(1) => {
                let moved = if inst.ty == Type::Void { inst.args[2] } else { value };
                let (ty, bytes) = (self.type_of(moved), self.function[moved].ty.bytes());
                let pointer = self.part_pointer(space, moved, inst);
                let alignment = [MemoryAccess::ALIGNED.into(), LiteralBit32(bytes)];
                if moved == value {
                    return self.w.value(Spirv::Load, ty, [IdRef(pointer)].into_iter().chain(alignment));
                }
                let stored = self.operand(moved, self.is_float[moved]);
                self.w.statement(Spirv::Store, [IdRef(pointer), IdRef(stored)].into_iter().chain(alignment));
                0
            }
            Row::Load(space) | Row::Store(space) | Row::Gather(space) | Row::Scatter(space) => {
                self.masked(op, space, value, inst)
            }
        }
    }

    /// Where the current part of the vector `moved` lies.
    pub(super) fn part_pointer(&mut self, space: Space, moved: Value, inst: &Inst) -> Word {
        let (ty, first_lane) = (self.type_of(moved), self.part.unwrap_or(0) as u32 * self.part_lanes());
        self.in_part(None, |this| this.pointer(space, inst, ty, first_lane * this.function[moved].ty.bytes()))
    }

    /// Takes lanes from one source part after another.
    fn permute(&mut self, value: Value, inst: &Inst, table: &[u32]) -> Word {
        let (lanes, ty) = (self.part_lanes(), self.type_of(value));
        let parts = self.function.width / lanes;
        let mut sources: Vec<u32> = table.iter().map(|&lane| lane / lanes).collect();
        sources.sort_unstable();
        sources.dedup();
        let mut result = None;
        for source in sources {
            let from =
                self.part_of(inst.args[(source / parts) as usize], (source % parts) as usize, self.is_float[value]);
            let picks = table.iter().zip(0..).map(
                |(&lane, own)| {
                    if lane / lanes == source { lanes + lane % lanes } else { own }
                },
            );
            result = Some(self.shuffle(ty, result.unwrap_or(from), from, picks));
        }
        result.unwrap_or_default()
    }
}
