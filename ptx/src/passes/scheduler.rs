//! Runs threads in rounds, for kernels whose threads wait for each other in ways that the device cannot express.
//!
//! Wherever a thread may have to wait, it notes what for and where to resume, and yields. Each round runs every thread
//! that can run up to its next yield; then all work-items meet, and work out who can run again. Slow, and right.

use super::barriers::Plan;
use super::mapping::{GroupShape, Mapping};
use super::variables::{copy_blocks, demote};
use crate::ir::*;
use Type::B32;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

// The states of a thread.
const RUNNING: u64 = 0;
const EXITED: u64 = 1;
/// The rest of its warp has yet to reach the barrier.
const SYNCING: u64 = 2;
const ARRIVING: u64 = 3;
/// Its warp has been counted.
const ARRIVED: u64 = 4;
/// Plus the index of the operation that it wants done.
const COLLECTIVE: u64 = 5;

#[derive(Clone)]
struct Thread {
    state: Var,
    resume: Var,
    /// The arguments of what it waits at.
    request: [Var; 3],
    result: Var,
    /// Where it starts, and then each place where it resumes.
    entries: Vec<Block>,
    /// Where it goes when it yields or ends.
    parked: Block,
}

pub fn schedule(function: &mut Function, mapping: &Mapping, plan: &Plan) {
    let (first, collectives, blocks) = add_yields(function, plan);
    let mut threads = vec![first];
    for copy in 1..mapping.threads_per_item {
        threads.push(add_thread(function, &threads[0], &blocks, mapping, copy));
    }
    function.local_bytes = function.local_bytes.next_multiple_of(16) * u64::from(mapping.threads_per_item);
    let counters = plan.needs_warps().then(|| function.add_shared(Layout { size: 16 * 4, alignment: 4 }));

    Builder::edit(function, |b| {
        for (thread, copy) in threads.iter().zip(0..) {
            let size = mapping.group_size([1; 3]).iter().product::<u32>();
            let shares_item = mapping.threads().filter(|_| threads.len() > 1);
            let exists = shares_item
                .map_or(b.bool(true), |all| (mapping.item_index(b) + u64::from(copy * size)).lt_u(u64::from(all)));
            b.set(thread.state, exists.select(b.u32(RUNNING as u32), EXITED));
            b.set(thread.resume, b.u32(0));
        }
        if let Some(counters) = counters {
            b.when(mapping.item_index(b).eq(0), || {
                b.count(b.u32(16), |number| b.store(Space::Shared, (number << 2) + counters, b.u32(0)))
            });
            b.effect(Op::GroupBarrier);
        }
        b.repeat(|all_exited| {
            for thread in &threads {
                // Hidden from the back end, which would otherwise thread the jumps into loops with several entries.
                b.jump_if(b.get(thread.state).hidden().ne(RUNNING), thread.parked);
                b.dispatch(b.get(thread.resume).hidden(), &thread.entries);
                b.switch_to(thread.parked);
                run_collectives(b, thread, &collectives);
            }
            let living = match counters {
                Some(counters) => release_named_barriers(b, &threads, counters),
                None => release_all(b, &threads),
            };
            b.jump_if(living.eq(0), all_exited);
        });
    });
    super::to_ssa(function);
}

/// The instructions that the lanes of a warp may reach in different rounds: from a spin up to the next barrier.
fn run_apart(function: &Function, spins: &[Block]) -> FxHashSet<Value> {
    let reunites = |&value: &Value| matches!(function[value].op, Op::Barrier(Barrier::Sync | Barrier::Count));
    let insts = |block: Block| function.blocks[block].insts.iter().copied();
    let onwards = |block| function.successors(block).filter(move |_| !insts(block).any(|value| reunites(&value)));
    let blocks = flood(&mut vec![false; function.blocks.len()], spins.iter().copied(), onwards);
    blocks.into_iter().flat_map(|block| insts(block).take_while(|value| !reunites(value))).collect()
}

/// Cuts the function at each yield, and empties the entry block. Also gives the warp operations that threads ask for,
/// and all the thread's blocks.
fn add_yields(function: &mut Function, plan: &Plan) -> (Thread, Vec<Warp>, Vec<Block>) {
    let [state, resume, result, first, second, third] = [(); 6].map(|()| function.vars.push(B32));
    let request = [first, second, third];
    let (mut yields, mut collectives) = (Vec::new(), Vec::new());
    let (cfg, after_spins) = (Cfg::new(function), run_apart(function, &plan.waits.spins));
    Builder::edit(function, |b| {
        let mut yield_here = |new_state: u64| {
            b.set(state, b.u32(new_state as u32));
            b.set(resume, b.u32(yields.len() as u32 + 1));
            let (from, to) = (b.current(), b.add_block());
            yields.push((from, to));
            b.enter(to);
        };
        for &header in &plan.waits.spins {
            for &latch in cfg.predecessors(header).iter().filter(|&&from| cfg.leads_back(from, header)) {
                let (detour, mut terminator) = (b.add_block(), b.function().blocks[latch].terminator.clone());
                let Some(edge) = terminator.edges_mut().iter_mut().find(|edge| edge.to == header) else { continue };
                b.switch_to(detour);
                yield_here(RUNNING);
                b.terminate(Terminator::Jump(std::mem::replace(edge, detour.into())));
                b.function_mut().blocks[latch].terminator = terminator;
            }
        }
        rewrite(b, &cfg.order, |value, inst| {
            let new_state = match inst.op {
                Op::Barrier(Barrier::Arrive) => ARRIVING,
                Op::Barrier(_) => SYNCING,
                Op::Warp(op) if plan.waits.split_collectives || after_spins.contains(&value) => {
                    collectives.extend((!collectives.contains(&op)).then_some(op));
                    COLLECTIVE + collectives.iter().take_while(|&&known| known != op).count() as u64
                }
                _ => return None,
            };
            request.iter().zip(b.vals(&inst.args)).for_each(|(&var, arg)| b.set(var, arg.resize(B32)));
            yield_here(new_state);
            Some(if inst.ty == Type::Void { b.nothing() } else { b.get(result) })
        });
    });
    demote(function);

    let (start, parked) = (function.add_block(), function.add_block());
    let mut blocks = Cfg::new(function).order;
    function.blocks[start] = std::mem::take(&mut function.blocks[Function::ENTRY]);
    blocks[0] = start;
    Builder::edit(function, |b| {
        for &block in blocks.iter().filter(|&&block| b.function().successors(block).next().is_none()) {
            b.switch_to(block);
            b.set(state, b.u32(EXITED as u32));
            b.jump(parked);
        }
        for &(from, _) in &yields {
            b.switch_to(if from == Function::ENTRY { start } else { from });
            b.jump(parked);
        }
    });
    let entries = std::iter::once(start).chain(yields.iter().map(|&(_, to)| to)).collect();
    (Thread { state, resume, request, result, entries, parked }, collectives, blocks)
}

/// A second thread for each work-item, in the rows after the group's own and with local memory of its own.
fn add_thread(function: &mut Function, first: &Thread, blocks: &[Block], mapping: &Mapping, copy: u32) -> Thread {
    let mut vars = SecondaryMap::<Var, Option<Var>>::new();
    let mut map_var =
        |function: &mut Function, var: Var| *vars[var].get_or_insert_with(|| function.vars.push(function.vars[var]));
    let copies = copy_blocks(function, blocks, &mut map_var);
    let thread = Thread {
        state: map_var(function, first.state),
        resume: map_var(function, first.resume),
        request: first.request.map(|var| map_var(function, var)),
        result: map_var(function, first.result),
        entries: first.entries.iter().map(|block| copies[block]).collect(),
        parked: function.add_block(),
    };
    let rows = if let GroupShape::Rows { count, .. } = mapping.shape { count } else { 0 };
    let local_offset = function.local_bytes.next_multiple_of(16) * u64::from(copy);
    Builder::edit(function, |b| {
        let own_row = |value: Value| {
            b.val(value) + u64::from(if b.val(value).op() == Op::Input(Input::LocalId(1)) { rows * copy } else { 0 })
        };
        for block in blocks.iter().map(|block| copies[block]) {
            rewrite(b, &[block], |_, inst| {
                let is_local = inst.op.space() == Some(Space::Local);
                (is_local || inst.args.contains(&b.input(Input::LocalId(1)).id)).then(|| {
                    let mut args: Vec<_> = inst
                        .args
                        .iter()
                        .map(|&arg| if b.val(arg).ty == B32 { own_row(arg) } else { b.val(arg) })
                        .collect();
                    if is_local {
                        args[0] = args[0] + local_offset;
                    }
                    b.op(inst.op, inst.ty, &args)
                })
            });
            b.function_mut().blocks[block]
                .terminator
                .edges_mut()
                .iter_mut()
                .filter(|edge| edge.to == first.parked)
                .for_each(|edge| edge.to = thread.parked);
        }
    });
    thread
}

/// Does each warp operation for which all the living members have asked.
fn run_collectives(b: &Builder, thread: &Thread, collectives: &[Warp]) {
    if collectives.is_empty() {
        return;
    }
    let (state, [mask, value, lane]) = (b.get(thread.state), thread.request.map(|var| b.get(var)));
    let all = b.all_lanes();
    let members = mask & b.ballot(all, state.ne(EXITED));
    let ready = b.var(b.bool(true));
    b.count(b.u32(32), |other| {
        let agrees = b.shuffle(all, state, other).eq(state) & b.shuffle(all, mask, other).eq(mask);
        b.set(ready, b.get(ready) & (agrees | !(members >> other).has(1)));
    });
    let ready = b.get(ready);
    for (&op, wanted) in collectives.iter().zip(COLLECTIVE..) {
        b.when(ready & state.eq(wanted), || {
            match op {
                Warp::Shuffle => b.set(thread.result, b.shuffle(mask, value, lane)),
                Warp::Ballot => b.set(thread.result, b.ballot(mask, value.ne(0))),
                Warp::Reduce(_) => b.set(thread.result, b.op(Op::Warp(op), B32, &[mask, value])),
                Warp::Sync => {}
            }
            b.set(thread.state, b.u32(RUNNING as u32));
        });
    }
}

/// Where every yield is a barrier of the whole block, one round is one barrier. Gives zero when all have exited.
fn release_all<'b>(b: &'b Builder, threads: &[Thread]) -> Val<'b> {
    let is_waiting = |thread: &Thread| b.get(thread.state).ne(EXITED);
    let tally = threads
        .iter()
        .fold(b.u32(0), |sum, thread| sum + is_waiting(thread).select((b.get(thread.request[2]) << 16) + 1, 0));
    let total = b.op(Op::GroupSum, B32, &[tally]);
    for thread in threads {
        b.set(thread.state, is_waiting(thread).select(b.u32(RUNNING as u32), EXITED));
        b.set(thread.result, total >> 16);
    }
    total
}

/// Barriers count whole warps. Each has a word in shared memory: the threads that have arrived, and above them the
/// true predicates. Gives zero when all have exited.
fn release_named_barriers<'b>(b: &'b Builder, threads: &[Thread], counters: u64) -> Val<'b> {
    let (all, is_first_lane) = (b.all_lanes(), (b.input(Input::LocalId(0)) & 31).eq(0));
    let counter = |thread: &Thread| ((b.get(thread.request[0]) & 15) << 2) + counters;
    let mut living_warps = b.u32(0);
    for thread in threads {
        let state = b.get(thread.state);
        let (living, is_at_barrier) = (b.ballot(all, state.ne(EXITED)), state.eq(SYNCING) | state.eq(ARRIVING));
        let votes = b.ballot(all, is_at_barrier & b.get(thread.request[2]).ne(0)).unary(Unary::CountOnes);
        let lanes_below = (b.u32(1) << (b.input(Input::LocalId(0)) & 31)) - 1;
        b.when(b.ballot(all, is_at_barrier).eq(living) & is_at_barrier, || {
            b.when(!living.has(lanes_below), || {
                b.update(AtomicOp::Integer(Binary::Add), Space::Shared, counter(thread), &[(votes << 16) + 32])
            });
            b.set(thread.state, state.eq(SYNCING).select(b.u32(ARRIVED as u32), RUNNING));
        });
        living_warps = living_warps + (is_first_lane & living.ne(0)).select(b.u32(32), 0);
    }
    let living_threads = b.op(Op::GroupSum, B32, &[living_warps]);
    let outcomes: Vec<_> = threads
        .iter()
        .map(|thread| {
            let (word, count) = (b.load(Space::Shared, B32, counter(thread)), b.get(thread.request[1]));
            let expected = count.eq(0).select(living_threads, count);
            (b.get(thread.state).eq(ARRIVED) & expected.le_u(word & 0xffff), word >> 16)
        })
        .collect();
    b.effect(Op::GroupBarrier);
    for (thread, (is_released, votes)) in threads.iter().zip(outcomes) {
        b.when(is_released, || {
            b.store(Space::Shared, counter(thread), b.u32(0));
            b.set(thread.result, votes);
            b.set(thread.state, b.u32(RUNNING as u32));
        });
    }
    b.effect(Op::GroupBarrier);
    living_threads
}
