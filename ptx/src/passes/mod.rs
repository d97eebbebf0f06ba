//! The passes, and their order.

mod addresses;
mod barriers;
mod contract;
mod early_exit;
mod mapping;
mod parameters;
mod reducible;
mod scheduler;
mod simplify;
mod slots;
mod spaces;
mod ticket;
mod variables;

pub use mapping::Mapping;

use crate::error::Result;
use crate::ir::{Cfg, Function, verify};
use crate::{IndexWidth, Signature, Target};

/// Runs a pass. Debug builds check the IR after each.
fn run<T>(function: &mut Function, name: &str, pass: impl FnOnce(&mut Function) -> T) -> Result<T> {
    let result = pass(function);
    if cfg!(debug_assertions) {
        verify(function, &Cfg::new(function))
            .map_err(|error| crate::error::internal!("after {name}: {}", error.message))?;
    }
    Ok(result)
}

/// From variables and any control flow to reducible, simplified SSA.
fn to_ssa(function: &mut Function) {
    reducible::make_reducible(function);
    variables::promote(function);
    simplify::simplify(function);
}

/// What does not depend on the launch: afterwards every access is to one space, and local memory is laid out.
pub fn prepare(function: &mut Function, signature: &Signature, target: &Target) -> Result<()> {
    run(function, "to_ssa", to_ssa)?;
    // A promoted variable may have held a pointer to another.
    for _ in 0..8 {
        run(function, "spaces", |function| spaces::resolve(function, false))?;
        if !run(function, "slots", slots::promote)? {
            break;
        }
        run(function, "to_ssa", to_ssa)?;
    }
    run(function, "spaces", |function| spaces::resolve(function, true))?;
    run(function, "parameters", |function| parameters::resolve(function, signature, target))?;
    run(function, "layout", slots::lay_out)?
}

/// Maps CUDA's execution model onto the device's, for one block shape or for any.
pub fn specialise(function: &mut Function, target: &Target, block: [u32; 3], tuned: bool) -> Result<Mapping> {
    let mut mapping = Mapping::choose(function, target, block, tuned);
    let unmapped = (!mapping.has_warps).then(|| function.clone());
    run(function, "mapping", |function| mapping.apply(function))?;
    let mut plan = barriers::Plan::new(function, &mapping);
    if let Some(unmapped) = unmapped.filter(|_| plan.needs_warps()) {
        (*function, mapping) = (unmapped, Mapping::with_warps(target, block, tuned));
        run(function, "mapping", |function| mapping.apply(function))?;
        plan = barriers::Plan::new(function, &mapping);
    }
    run(function, "barriers", |function| plan.apply(function, &mapping))?;
    run(function, "finish mapping", |function| mapping.finish(function))?;
    run(function, "contract", contract::contract)?;
    if target.index_width == IndexWidth::Wide {
        run(function, "addresses", |function| addresses::rebuild(function, mapping.longest_row()))?;
    }
    run(function, "simplify", simplify::simplify)?;
    Ok(mapping)
}
