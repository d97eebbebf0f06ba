//! Barriers, fences and operations across a sub-group.

use super::Emitter;
use super::writer::Kind;
use crate::ir::*;
use rspirv::dr::Operand::IdRef;
use rspirv::spirv::{self, Capability, GroupOperation, MemorySemantics, Op as Spirv, Word};

pub fn scope(scope: Scope) -> u32 {
    (match scope {
        Scope::Warp => spirv::Scope::Subgroup,
        Scope::Block => spirv::Scope::Workgroup,
        Scope::Device => spirv::Scope::Device,
        Scope::System => spirv::Scope::CrossDevice,
    }) as u32
}

/// CUDA orders global and shared memory alike.
pub fn semantics(acquire: bool, release: bool) -> u32 {
    let order = match (acquire, release) {
        (false, false) => return 0,
        (true, false) => MemorySemantics::ACQUIRE,
        (false, true) => MemorySemantics::RELEASE,
        (true, true) => MemorySemantics::ACQUIRE_RELEASE,
    };
    (order | MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::CROSS_WORKGROUP_MEMORY).bits()
}

impl Emitter<'_> {
    fn barrier(&mut self, within: Scope) {
        let (within, order) = (self.w.word(scope(within)), self.w.word(semantics(true, true)));
        self.w.statement(Spirv::ControlBarrier, [within, within, order].map(IdRef));
    }

    fn fence(&mut self, within: Scope) {
        let order = match within {
            Scope::Warp => MemorySemantics::ACQUIRE_RELEASE | MemorySemantics::WORKGROUP_MEMORY,
            _ => {
                MemorySemantics::SEQUENTIALLY_CONSISTENT
                    | MemorySemantics::WORKGROUP_MEMORY
                    | MemorySemantics::CROSS_WORKGROUP_MEMORY
            }
        };
        let ids = [scope(within), order.bits()].map(|value| IdRef(self.w.word(value)));
        self.w.statement(Spirv::MemoryBarrier, ids);
    }

    fn ballot(&mut self, predicate: Word) -> Word {
        self.w.require(Capability::GroupNonUniformBallot);
        let (word, warp) = (self.w.ty(Kind::Integer(Type::B32)), self.w.word(scope(Scope::Warp)));
        let words = self.w.ty(Kind::Vector(word, 4));
        let ballot = self.w.of_ids(Spirv::GroupNonUniformBallot, words, &[warp, predicate]);
        self.w.extract(word, ballot, 0)
    }

    fn reduce(&mut self, op: Spirv, within: Scope, value: Value) -> Word {
        let (word, within, value) =
            (self.w.ty(Kind::Integer(Type::B32)), self.w.word(scope(within)), self.integer(value));
        self.w.value(op, word, [IdRef(within), GroupOperation::Reduce.into(), IdRef(value)])
    }

    /// Gives 0 for an operation with no result.
    pub(super) fn collective(&mut self, inst: &Inst) -> Word {
        match inst.op {
            Op::Fence(within) => self.fence(within),
            Op::GroupBarrier => self.barrier(Scope::Block),
            Op::GroupSum => {
                self.barrier(Scope::Block);
                self.w.require(Capability::Groups);
                return self.reduce(Spirv::GroupIAdd, Scope::Block, inst.args[0]);
            }
            Op::GroupAny => {
                self.w.require(Capability::Groups);
                let (boolean, ids) = (
                    self.w.ty(Kind::Integer(Type::Bool)),
                    [self.w.word(scope(Scope::Block)), self.integer(inst.args[0])],
                );
                return self.w.of_ids(Spirv::GroupAny, boolean, &ids);
            }
            Op::Warp(Warp::Shuffle) => {
                self.w.require(Capability::GroupNonUniformShuffle);
                let (word, warp, args) = (
                    self.w.ty(Kind::Integer(Type::B32)),
                    self.w.word(scope(Scope::Warp)),
                    self.operands(&inst.args[1..], false),
                );
                return self.w.of_ids(Spirv::GroupNonUniformShuffle, word, &[warp, args[0], args[1]]);
            }
            Op::Warp(Warp::Ballot) => {
                let predicate = self.integer(inst.args[1]);
                return self.ballot(predicate);
            }
            Op::ActiveLanes => {
                let everyone = self.w.constant(Kind::Integer(Type::Bool), 1);
                return self.ballot(everyone);
            }
            Op::Warp(Warp::Reduce(op)) => {
                self.w.require(Capability::GroupNonUniformArithmetic);
                return self.reduce(reduction(op), Scope::Warp, inst.args[1]);
            }
            Op::Clock => {
                self.w.require_extension("SPV_KHR_shader_clock", Capability::ShaderClockKHR);
                let (long, within) = (self.w.ty(Kind::Integer(Type::B64)), self.w.word(scope(Scope::Warp)));
                return self.w.of_ids(Spirv::ReadClockKHR, long, &[within]);
            }
            _ => self.barrier(Scope::Warp),
        }
        0
    }
}

fn reduction(op: Binary) -> Spirv {
    match op {
        Binary::And => Spirv::GroupNonUniformBitwiseAnd,
        Binary::Or => Spirv::GroupNonUniformBitwiseOr,
        Binary::Xor => Spirv::GroupNonUniformBitwiseXor,
        Binary::MinU => Spirv::GroupNonUniformUMin,
        Binary::MinS => Spirv::GroupNonUniformSMin,
        Binary::MaxU => Spirv::GroupNonUniformUMax,
        Binary::MaxS => Spirv::GroupNonUniformSMax,
        _ => Spirv::GroupNonUniformIAdd,
    }
}
