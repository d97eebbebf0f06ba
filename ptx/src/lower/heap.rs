//! Device-side `malloc` and `free`, on the [heap](crate::abi::heap). No thread ever waits for another.

use super::atomic::Order;
use super::prelude::*;
use crate::Buffer;
use crate::abi::heap::{GRANULE, Header};
use crate::ir::{AtomicOp, Scope};
use std::mem::offset_of;

fn order() -> Order {
    Order::new(Space::Global, Scope::Device, true, true)
}

fn field(b: &Builder, offset: usize) -> Val<'_> {
    b.buffer(Buffer::Heap) + offset as u64
}

fn add_to(offset: usize, amount: Val) -> Val {
    amount.b.update(AtomicOp::Integer(Binary::Add), Space::Global, field(amount.b, offset), &[amount])
}

fn free_list(class: Val) -> Val {
    field(class.b, offset_of!(Header, free_lists)) + (class.resize(B64) << 3)
}

/// The granule in front of a block's bytes holds the next free block, the size class, and the size asked for.
fn block_address(granule: Val) -> Val {
    granule.b.buffer(Buffer::Heap) + granule.resize(B64) * GRANULE
}

/// A list's head counts its changes in the high word, so that a stale head is never taken for the current one.
fn new_head<'b>(old: Val<'b>, granule: Val<'b>) -> Val<'b> {
    Val::pack(&[granule, old.part(B32, 1) + 1])
}

/// Gives zero if the list is empty.
fn pop(class: Val) -> Val {
    let popped = order().update(B64, free_list(class), |head| {
        let first = head.resize(B32);
        head.unless(first.ne(0), new_head(head, order().read(B32, block_address(first))))
    });
    popped.resize(B32)
}

/// Gives zero if the heap has no more room.
fn carve(class: Val) -> Val {
    let b = class.b;
    let (granules, end) = ((b.u64(1) << class) + 1, b.load(Space::Global, B64, field(b, offset_of!(Header, end))));
    let unused = field(b, offset_of!(Header, unused));
    // The first guess is a plain load: an atomic one would look like polling, and have the kernel's threads scheduled.
    let expected = b.var(b.load(Space::Global, B64, unused));
    b.repeat(|done| {
        let start = b.get(expected);
        b.jump_if(end.lt_u(start + granules), done);
        let seen = b.update(AtomicOp::CompareExchange, Space::Global, unused, &[start, start + granules]);
        b.set(expected, seen);
        b.jump_if(seen.eq(start), done);
    });
    let start = b.get(expected);
    (start + granules).le_u(end).select(start.resize(B32), 0)
}

pub fn allocate(size: Val) -> Val {
    let (b, live) = (size.b, offset_of!(Header, live_bytes));
    let limit = b.load(Space::Global, B64, field(b, offset_of!(Header, limit)));
    let (result, charge) = (b.var(b.u64(0)), (size.max_u(1) + (GRANULE - 1)) & !(GRANULE - 1));
    b.when(size.le_u(limit), || {
        b.when((add_to(live, charge) + charge).le_u(limit), || {
            let class = b.var(b.u32(64) - (charge / GRANULE - 1).unary(Unary::LeadingZeros).resize(B32));
            let smallest = b.get(class);
            // A free block of the right class, or new memory, or else a free block of any larger class.
            b.repeat(|done| {
                let tried = b.get(class);
                let reused = pop(tried);
                let granule = b.choose(reused.eq(0) & tried.eq(smallest), || carve(tried), || reused);
                b.when(granule.ne(0), || {
                    let block = block_address(granule);
                    b.store(Space::Global, block + 4, tried);
                    b.store(Space::Global, block + 8, charge);
                    b.set(result, block + GRANULE);
                });
                b.set(class, tried + 1);
                b.jump_if(granule.ne(0) | tried.gt_u(30), done);
            });
        });
        b.when(b.get(result).eq(0), || add_to(live, -charge));
    });
    b.get(result)
}

pub fn free(pointer: Val) -> Val {
    let b = pointer.b;
    b.when(pointer.ne(0), || {
        let block = pointer - GRANULE;
        let granule = ((block - b.buffer(Buffer::Heap)) / GRANULE).resize(B32);
        add_to(offset_of!(Header, live_bytes), -b.load(Space::Global, B64, block + 8));
        order().update(B64, free_list(b.load(Space::Global, B32, block + 4)), |head| {
            b.update(AtomicOp::Store, Space::Global, block, &[head.resize(B32)]);
            new_head(head, granule)
        });
    });
    b.nothing()
}
