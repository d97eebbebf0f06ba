//! Barriers, fences and operations across a sub-group.

use super::Emitter;
use super::writer::Kind;
use crate::ir::*;
use rspirv::dr::Operand::IdRef;
use rspirv::spirv::{self, Capability, GroupOperation, MemorySemantics, Op as Spirv, Word};

const SHARED_ORDER: MemorySemantics = MemorySemantics::ACQUIRE_RELEASE.union(MemorySemantics::WORKGROUP_MEMORY);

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
    fn barrier(&mut self, within: Scope, order: u32) {
        let (within, order) = (self.w.word(scope(within)), self.w.word(order));
        self.w.statement(Spirv::ControlBarrier, [within, within, order].map(IdRef));
    }

    fn fence(&mut self, within: Scope) {
        let order = match within {
            Scope::Warp => SHARED_ORDER,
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

    /// A constant flip of the lane's number is a move or two, where any other shuffle is seven instructions.
    fn read_lane(&mut self, value: Value, lane: Value) -> Word {
        let (op, lane) = match &self.function[lane] {
            Inst { op: Op::Binary(Binary::Xor), args, .. }
                if is_own_lane(self.function, args[0]) && matches!(self.function.as_constant(args[1]), Some(..32)) =>
            {
                (Spirv::GroupNonUniformShuffleXor, args[1])
            }
            _ => (Spirv::GroupNonUniformShuffle, lane),
        };
        self.w.require(Capability::GroupNonUniformShuffle);
        let word = self.w.ty(Kind::Integer(Type::B32));
        let ids = [self.w.word(scope(Scope::Warp)), self.integer(value), self.integer(lane)];
        self.w.of_ids(op, word, &ids)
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
            Op::GroupBarrier => self.barrier(Scope::Block, semantics(true, true)),
            Op::SharedBarrier => self.barrier(Scope::Block, SHARED_ORDER.bits()),
            Op::GroupSum => {
                self.barrier(Scope::Block, semantics(true, true));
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
            Op::Warp(Warp::Shuffle) => return self.read_lane(inst.args[1], inst.args[2]),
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
            _ => self.barrier(Scope::Warp, semantics(true, true)),
        }
        0
    }
}

/// For a value that is known to be a lane's number.
fn is_own_lane(function: &Function, value: Value) -> bool {
    let Inst { op, ref args, .. } = function[value];
    let is_masked = op == Op::Binary(Binary::And) && function.as_constant(args[1]) == Some(31);
    function[if is_masked { args[0] } else { value }].op == Op::Input(Input::LocalId(0))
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
