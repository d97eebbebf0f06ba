//! The passes, and their order.

mod addresses;
mod barriers;
mod bases;
mod buffers;
mod butterflies;
mod disguise;
mod doubles;
mod early_exit;
mod extrema;
mod faults;
mod fences;
mod floats;
mod huge;
mod induction;
mod interior;
mod leaves;
mod mapping;
mod numbering;
mod parameters;
mod reducible;
mod scheduler;
mod simplify;
mod slots;
mod spaces;
mod textures;
mod ticket;
mod variables;
mod vectorise;

pub use mapping::Mapping;
use mapping::WARP;

use crate::error::Result;
use crate::ir::{Builder, Cfg, Function, rewrite, verify};
use crate::{Launch, Signature, Target, WorkItems};

/// Runs a pass. Debug builds check the IR after each.
fn run<T>(function: &mut Function, name: &str, pass: impl FnOnce(&mut Function) -> T) -> Result<T> {
    let result = pass(function);
    if cfg!(debug_assertions) {
        let (mut copy, cfg) = (function.clone(), Cfg::new(function));
        // A pass may leave its aliases to the next.
        Builder::edit(&mut copy, |b| rewrite(b, &cfg.order, |_, _| None));
        verify(&copy, &cfg).map_err(|error| crate::error::internal!("after {name}: {}", error.message))?;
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
    run(function, "compact", Function::compact)?;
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
    if !target.f64 {
        run(function, "doubles", doubles::avoid)?;
    }
    run(function, "layout", slots::lay_out)??;
    run(function, "choices", slots::hide_choices)
}

/// Maps CUDA's execution model onto the device's, for one block shape or for any.
pub fn specialise(function: &mut Function, target: &Target, launch: &Launch, tuned: bool) -> Result<Mapping> {
    if tuned {
        run(function, "textures", |function| textures::assume_formats(function, launch))?;
    }
    run(function, "floats", floats::finish)?;
    run(function, "extrema", |function| extrema::expand(function, target))?;
    let (plain, with_warps) =
        (Mapping::choose(function, target, launch, tuned), Mapping::with_warps(target, launch, tuned));
    let mut candidates = Vec::new();
    if target.work_items == WorkItems::Looped {
        let widest = vectorise::widest_row(function, target);
        let along_y = plain.transposed().filter(|_| vectorise::memory_runs_along_y(function));
        let forms =
            along_y.into_iter().chain([plain]).map(|plain| (plain, widest)).chain([(plain, 1), (with_warps, WARP)]);
        candidates.extend(forms.filter_map(|(mapping, widest)| mapping.vectorised(widest)));
    }
    candidates.extend([plain, with_warps]);
    candidates.dedup();
    let mut needs_warps = false;
    for mapping in candidates {
        if needs_warps && !mapping.has_warps {
            continue;
        }
        let mut attempt = if mapping == with_warps { std::mem::take(function) } else { function.clone() };
        run(&mut attempt, "mapping", |function| mapping.apply(function))?;
        let plan = barriers::Plan::new(&attempt, &mapping);
        needs_warps |= plan.needs_warps();
        if (mapping.has_warps || !needs_warps) && map(&mut attempt, target, launch, &mapping, &plan)? {
            *function = attempt;
            return suit_back_end(function, target, launch, &mapping, tuned).map(|()| mapping);
        }
    }
    Err(crate::error::internal!("no mapping suits the kernel"))
}

/// Returns false if the mapping turns out not to suit the kernel.
fn map(
    function: &mut Function,
    target: &Target,
    launch: &Launch,
    mapping: &Mapping,
    plan: &barriers::Plan,
) -> Result<bool> {
    run(function, "barriers", |function| plan.apply(function, mapping))?;
    run(function, "finish mapping", |function| mapping.finish(function, target))?;
    if mapping.is_vectorised && mapping.longest_row() > 1 {
        run(function, "wrapping", |function| buffers::rule_out_wrapping(function, launch, mapping.longest_row()))?;
    }
    if target.work_items == WorkItems::Looped {
        run(function, "induction", |function| induction::split_counters(function, mapping.longest_row()))?;
    }
    if mapping.is_vectorised {
        return Ok(vectorise::vectorise(function, target, mapping));
    }
    if target.work_items == WorkItems::Looped {
        run(function, "addresses", |function| addresses::rebuild(function, mapping.longest_row()))?;
        run(function, "simplify", simplify::simplify)?;
    } else if mapping.has_warps && mapping.longest_row() == WARP {
        run(function, "uniform values", |function| bases::reveal_uniform_values(function, WARP))?;
        let rows = mapping.group_size(launch.block)[1];
        run(function, "butterflies", |function| butterflies::flip_where_possible(function, rows))?;
    }
    Ok(true)
}

/// What is left once a mapping has been settled.
fn suit_back_end(
    function: &mut Function,
    target: &Target,
    launch: &Launch,
    mapping: &Mapping,
    tuned: bool,
) -> Result<()> {
    run(function, "leaves", |function| leaves::expand(function, target))?;
    if target.work_items == WorkItems::Lanes {
        run(function, "fences", fences::weaken_barriers)?;
        if tuned {
            run(function, "buffers", |function| buffers::shorten_addresses(function, target, launch))?;
        }
    }
    if !target.is_native && !mapping.is_vectorised {
        if mapping.has_warps {
            run(function, "selectors", disguise::hide_selectors)?;
        }
        run(function, "truncations", disguise::hide_truncations)?;
        run(function, "negations", disguise::hide_negations)?;
    }
    if !target.is_native {
        run(function, "sums", disguise::hide_sums)?;
    }
    if mapping.is_vectorised {
        run(function, "huge", huge::break_up)?;
    }
    Ok(())
}
