//! A trap or a failed assertion ends only its own thread, so those that wait for it have to notice and end too.

use crate::abi::services::Header;
use crate::ir::*;
use crate::{Argument, Buffer};
use std::mem::offset_of;

/// In a kernel that can report a fault, makes each of the loops that start at `headers` look for one.
pub fn stop_waiting(function: &mut Function, headers: &[Block]) {
    let services = Input::Argument(Argument::Buffer(Buffer::Services));
    if headers.is_empty() || !function.used_inputs(&Cfg::new(function)).iter().any(|&(_, input)| input == services) {
        return;
    }
    Builder::edit(function, |b| {
        for &header in headers {
            let (body, stop) = (b.add_block(), b.add_block());
            {
                let blocks = &mut b.function_mut().blocks;
                blocks[body].insts = std::mem::take(&mut blocks[header].insts);
                blocks[body].terminator = std::mem::take(&mut blocks[header].terminator);
            }
            b.switch_to(header);
            let read = Atomic {
                op: AtomicOp::Load,
                space: Space::Global,
                scope: Scope::Device,
                acquire: false,
                release: false,
            };
            let fault = b.atomic(read, Type::B32, b.input(services) + offset_of!(Header, fault) as u64, &[]);
            b.branch(fault.ne(0), stop, body);
        }
    });
}
