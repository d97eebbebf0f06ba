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
        "init inval arrive arrive_drop noComplete expect_tx complete_tx test_wait try_wait parity pending_count \
        shared shared::cta shared::cluster acquire release relaxed cta cluster",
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

pub fn block_barrier(b: &Builder) -> Val<'_> {
    b.op(Op::Barrier(Barrier::Sync), Type::Void, &[b.u32(0), b.u32(0), b.bool(false)])
}

/// One thread of each block adds to a count that never resets, and waits for the next multiple of the grid's size.
pub fn grid_barrier(b: &Builder) -> Val<'_> {
    block_barrier(b);
    b.when(b.thread_index().eq(0), || {
        let blocks = (0..3).fold(b.u64(1), |blocks, axis| blocks * b.argument(Argument::GridSize(axis)).resize(B64));
        let count = b.buffer(Buffer::Scratch) + ARRIVALS_OFFSET;
        b.effect(Op::Fence(Scope::Device));
        let earlier = b.update(AtomicOp::Integer(Binary::Add), Space::Global, count, &[b.u64(1)]);
        let (complete, order) =
            ((earlier / blocks + 1) * blocks, Order::new(Space::Global, Scope::Device, true, false));
        b.repeat(|done| b.jump_if(complete.le_u(order.read(B64, count)), done));
    });
    block_barrier(b)
}

// From its low end, an mbarrier holds the bytes that are due, the arrivals that are due, and the arrivals of a whole
// phase. libcu++ reads the phase from the top bit.
const PENDING: u64 = 22;
const EXPECTED: u64 = 42;
const PHASE: u64 = 1 << 63;
/// A copy may complete before its bytes are expected, so their count has a bias.
const NO_BYTES: u64 = 1 << 21;

type Address<'b> = (Space, Val<'b>);

fn order(space: Space) -> Order {
    Order::new(space, Scope::Block, true, true)
}

/// Starts the next phase if nothing more is due. Gives the state from before.
fn subtract<'b>((space, address): Address<'b>, amount: Val<'b>) -> Val<'b> {
    order(space).update(B64, address, |old| {
        let state = old - amount;
        let is_complete = (state & ((1 << EXPECTED) - 1)).eq(NO_BYTES);
        state.unless(is_complete, (state ^ PHASE) | (state & !PHASE) >> EXPECTED << PENDING)
    })
}

pub fn complete_bytes<'b>(barrier: Address<'b>, bytes: Val<'b>) {
    subtract(barrier, bytes.resize(B64));
}

/// The copies are done already. Unless `.noinc` is given, the arrival is one that the instruction itself announces.
pub fn arrive_after_copies(i: &Ins) -> Result<()> {
    if i.has("noinc") {
        subtract(i.address(0)?, i.b.u64(1 << PENDING));
    }
    Ok(())
}

fn memory_barrier(i: &Ins) -> Result<()> {
    let count = |index| i.src_u32(index).map(|count| count.resize(B64));
    match () {
        _ if i.has("inval") => {}
        _ if i.has("init") => {
            let ((space, address), count) = (i.address(0)?, count(1)?);
            i.b.store(space, address, count << EXPECTED | count << PENDING | NO_BYTES);
        }
        _ if i.has("pending_count") => i.set(((i.src(1)? & ((1 << EXPECTED) - 1)) >> PENDING).resize(B32))?,
        _ if i.has("arrive") || i.has("arrive_drop") => {
            let (arrivals, bytes) = match i.operands.len() {
                _ if i.has("expect_tx") => (i.b.u64(1), count(2)?),
                3 => (count(2)?, i.b.u64(0)),
                _ => (i.b.u64(1), i.b.u64(0)),
            };
            let dropped = if i.has("arrive_drop") { arrivals } else { i.b.u64(0) };
            i.set(subtract(i.address(1)?, (dropped << EXPECTED | arrivals << PENDING) - bytes))?;
        }
        _ if i.has("expect_tx") => _ = subtract(i.address(0)?, -count(1)?),
        _ if i.has("complete_tx") => complete_bytes(i.address(0)?, count(1)?),
        _ => {
            i.require(&[("test_wait", ()), ("try_wait", ())])?;
            let (space, address) = i.address(1)?;
            let awaited = if i.has("parity") { count(2)? << 63 } else { i.src(2)? };
            i.set((order(space).read(B64, address) ^ awaited).is_negative())?;
        }
    }
    Ok(())
}
