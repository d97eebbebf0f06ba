//! Barriers: the sixteen of a block, the one of a cooperative grid, and `mbarrier` objects in shared memory.

use super::atomic::Order;
use super::prelude::*;
use crate::abi::ARRIVALS_OFFSET;
use crate::ir::{AtomicOp, Barrier, Scope, Warp};
use crate::{Argument, Buffer};

const BARRIER: &str = "cta sync arrive red popc and or aligned warp";

pub const OPCODES: &[Opcode] = &[
    op("bar", 1..=4, "| u32 pred", BARRIER, barrier),
    op("barrier", 1..=4, "| u32 pred", BARRIER, barrier),
    op(
        "mbarrier",
        1..=4,
        "b64",
        "init inval arrive arrive_drop noComplete test_wait try_wait parity pending_count shared shared::cta acquire release relaxed cta",
        memory_barrier,
    ),
];

fn barrier(i: &Ins) -> Result<()> {
    let b = i.b;
    if i.has("warp") {
        b.op(Op::Warp(Warp::Sync), Type::Void, &[i.src_u32(0)?]);
        return Ok(());
    }
    let reduces = i.has("red");
    let (first, last) = (usize::from(reduces), i.operands.len() - 1);
    let number = i.src_u32(first)?;
    let count = if last > 2 * first { i.src_u32(first + 1)? } else { b.u32(0) };
    if !reduces {
        let kind = i.require(&[("sync", Barrier::Sync), ("arrive", Barrier::Arrive)])?;
        b.op(Op::Barrier(kind), Type::Void, &[number, count, b.bool(false)]);
        return Ok(());
    }
    let predicate = i.src_as(last, Scalar::PRED)?;
    let votes = |predicate| b.op(Op::Barrier(Barrier::Count), B32, &[number, count, predicate]);
    i.set(match () {
        _ if i.has("and") => votes(!predicate).eq(0),
        _ if i.has("or") => votes(predicate).ne(0),
        _ => votes(predicate),
    })
}

/// One thread of each block adds to a count that never resets, and waits for the next multiple of the grid's size.
pub fn grid_barrier(b: &Builder) -> Val<'_> {
    let block_barrier = || b.op(Op::Barrier(Barrier::Sync), Type::Void, &[b.u32(0), b.u32(0), b.bool(false)]);
    block_barrier();
    b.when(b.thread_index().eq(0), || {
        let blocks = (0..3).fold(b.u64(1), |blocks, axis| blocks * b.argument(Argument::GridSize(axis)).resize(B64));
        let count = b.buffer(Buffer::Scratch) + ARRIVALS_OFFSET;
        b.effect(Op::Fence(Scope::Device));
        let earlier = b.update(AtomicOp::Integer(Binary::Add), Space::Global, count, &[b.u64(1)]);
        let (complete, order) =
            ((earlier / blocks + 1) * blocks, Order::new(Space::Global, Scope::Device, true, false));
        b.repeat(|done| b.jump_if(complete.le_u(order.read(B64, count)), done));
    });
    block_barrier()
}

// An mbarrier holds the pending count in its low word, and above that the expected count. libcu++ reads the phase from the top bit.
const PHASE: u64 = 1 << 63;

fn order(space: Space) -> Order {
    Order::new(space, Scope::Block, true, true)
}

/// Gives the state from before the arrival.
fn arrive<'b>((space, address): (Space, Val<'b>), count: Val<'b>, drop: bool) -> Val<'b> {
    let count = count.resize(B64);
    order(space).update(B64, address, |old| {
        let state = old - count - if drop { count << 32 } else { count.like(0) };
        state.unless(state.resize(B32).eq(0), (state ^ PHASE) | (state & !PHASE) >> 32)
    })
}

/// The copies are done already. Unless `.noinc` is given, the arrival is one that the instruction itself announces.
pub fn arrive_after_copies(i: &Ins) -> Result<()> {
    if i.has("noinc") {
        arrive(i.address(0)?, i.b.u32(1), false);
    }
    Ok(())
}

fn memory_barrier(i: &Ins) -> Result<()> {
    match () {
        _ if i.has("inval") => Ok(()),
        _ if i.has("init") => {
            let ((space, address), count) = (i.address(0)?, i.src_u32(1)?);
            i.b.store(space, address, Val::pack(&[count, count]));
            Ok(())
        }
        _ if i.has("pending_count") => i.set(i.src(1)?.resize(B32)),
        _ if i.has("arrive") || i.has("arrive_drop") => {
            let count = if i.operands.len() > 2 { i.src_u32(2)? } else { i.b.u32(1) };
            i.set(arrive(i.address(1)?, count, i.has("arrive_drop")))
        }
        _ => {
            i.require(&[("test_wait", ()), ("try_wait", ())])?;
            let (space, address) = i.address(1)?;
            let awaited = if i.has("parity") { i.src_u32(2)?.resize(B64) << 63 } else { i.src(2)? };
            i.set((order(space).read(B64, address) ^ awaited).is_negative())
        }
    }
}
