//! Numbers blocks in the order in which they start. Devices start groups in any order, so a block that waits for one
//! with a lower number could otherwise be keeping it from starting.

use super::Mapping;
use super::mapping::coordinates;
use super::simplify::simplify;
use crate::abi::TICKET_OFFSET;
use crate::ir::*;
use crate::{Argument, Buffer};

pub fn number_blocks_by_ticket(function: &mut Function, mapping: &Mapping) {
    let cell = function.add_shared(Layout { size: 8, alignment: 8 });
    function.replace_inputs(|b| {
        let cell = b.u32(cell as u32);
        b.when(mapping.item_index(b).eq(0), || {
            let counter = b.buffer(Buffer::Scratch) + TICKET_OFFSET;
            b.store(Space::Shared, cell, b.update(AtomicOp::Integer(Binary::Add), Space::Global, counter, &[b.u64(1)]));
        });
        b.effect(Op::GroupBarrier);
        let grid = [0, 1, 2].map(|axis| b.argument(Argument::GridSize(axis)).resize(Type::B64));
        let block = coordinates(b.load(Space::Shared, Type::B64, cell), grid);
        (0..3).map(Input::GroupId).zip(block.map(|number| number.resize(Type::B32))).collect()
    });
    simplify(function);
}
