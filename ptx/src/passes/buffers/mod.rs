//! Cheaper addresses, for launches whose pointers are the starts of allocations of under 2 GiB. An offset into one is
//! decided by its low 32 bits, whatever wraps on the way.

mod narrow;
mod neighbours;

use super::simplify::simplify;
use crate::analysis::{Origin, origins};
use crate::ir::*;
use crate::{Addressing, Launch, Target};
use cranelift_entity::SecondaryMap;

/// Intel's compiler gives no more arguments a surface of their own.
const MOST_POINTERS: usize = 16;

/// For each global access through a buffer, the offset of that parameter.
type Buffers = SecondaryMap<Value, Option<u32>>;

pub fn shorten_addresses(function: &mut Function, target: &Target, launch: &Launch) {
    // Each may be passed twice.
    if launch.parameters.len() + 8 * MOST_POINTERS > target.max_argument_bytes as usize / 2 {
        return;
    }
    let cfg = Cfg::new(function);
    let (origins, mut pointers, mut buffers) = (origins(function, &cfg), Vec::new(), Buffers::new());
    for (_, value, inst) in function.insts(&cfg.order).filter(|(.., inst)| inst.op.space() == Some(Space::Global)) {
        let Origin::Parameter(offset) = origins[inst.args[0]] else { continue };
        if pointers.len() < MOST_POINTERS && pointers.iter().all(|&(known, _)| known != offset) {
            pointers.push((offset, launch.passes_buffer(offset)));
        }
        buffers[value] = pointers.contains(&(offset, true)).then_some(offset);
    }
    let gains = neighbours::derive(function, &cfg, &buffers);
    if target.addressing == Addressing::Surfaces {
        narrow::use_offsets(function, &cfg, &buffers);
    } else if !gains {
        return;
    }
    function.pointers = pointers;
    simplify(function);
}
