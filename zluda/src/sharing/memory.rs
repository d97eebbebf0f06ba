//! Allocations between processes.

use super::{Notice, Subject, Ticket};
use crate::memory::{Allocation, Block, Kind};
use crate::prelude::*;
use std::collections::BTreeMap;
use std::io;
use std::sync::Weak;

/// What a notice says.
#[derive(Clone, Copy)]
#[repr(C)]
struct Description {
    start: usize,
    size: usize,
    /// The key of the pool that the memory is from, or zero.
    pool: u64,
    handle: ze::IpcHandle,
}

type Words = [u64; size_of::<Description>() / size_of::<u64>()];

pub fn export(allocation: &Allocation, block: &Block, pool: u64) -> Result<Ticket> {
    ensure(allocation.device.properties().shares_memory, NotSupported)?;
    let mut exported = allocation.notice.lock();
    if exported.is_none() {
        let (notice, (handle, start)) = (Notice::new(Subject::Memory)?, block.share()?);
        // SAFETY: a description is numbers with no padding between them.
        let words: Words = unsafe { std::mem::transmute(Description { start, size: allocation.size, pool, handle }) };
        notice.words().iter().zip(words).for_each(|(place, word)| place.store(word, Release));
        *exported = Some(Box::new(notice));
    }
    exported.as_ref().map(|notice| notice.ticket()).ok_or(OutOfMemory)
}

/// What stands behind another process's allocation.
pub struct Imported {
    _memory: ze::ForeignMemory,
    key: u64,
    /// How often it has been opened and not closed.
    count: Mutex<usize>,
}

/// Those that can be opened again, by the key of their notice and by context.
static OPEN: Mutex<BTreeMap<(u64, usize), Weak<Allocation>>> = Mutex::new(BTreeMap::new());

fn map(device: &Device, mut handle: ze::IpcHandle, exporter: u32) -> io::Result<ze::ForeignMemory> {
    let open = |handle| ze::ForeignMemory::open(&device.ze_context, &device.ze, handle).map_err(io::Error::other);
    let Some(theirs) = handle.bare_descriptor(exporter) else { return open(handle) };
    crate::os::with_descriptor_of(exporter, theirs, |ours| {
        handle.set_descriptor(ours);
        open(handle)
    })?
}

impl Imported {
    /// Memory from a pool, whose key is not zero, belongs to no context.
    pub fn open(ticket: &Ticket, pool: u64, device: &'static Device, context: CUcontext) -> Result<u64> {
        let (notice, mut open) = (Notice::open(ticket, Subject::Memory)?, OPEN.lock());
        let words: Words = std::array::from_fn(|index| notice.words()[index].load(Acquire));
        // SAFETY: any numbers are a description.
        let description: Description = unsafe { std::mem::transmute(words) };
        valid(description.pool == pool).and(ensure(notice.stands(), InvalidHandle))?;
        if let Some(known) = open.get(&(notice.key, context.0)).and_then(Weak::upgrade) {
            *known.backing::<Self>().ok_or(InvalidValue)?.count.lock() += 1;
            return Ok(known.address);
        }
        let memory = map(device, description.handle, notice.page.name[0] as u32).map_err(|error| {
            log::error!("cannot open another process's memory: {error}");
            MapFailed
        })?;
        let (address, kind) = (memory.address() + description.start as u64, Kind::Imported { pooled: pool != 0 });
        let backing = Arc::new(Self { _memory: memory, key: notice.key, count: Mutex::new(1) });
        let allocation = Allocation::new(address, description.size, kind, device, context, backing).add()?;
        if pool == 0 {
            open.insert((notice.key, context.0), Arc::downgrade(&allocation));
        }
        Ok(address)
    }

    pub fn close(address: u64) -> Result {
        let found = Allocation::containing(address).filter(|it| it.address == address).ok_or(InvalidValue)?;
        let imported: &Self = found.backing().filter(|_| found.context.0 != 0).ok_or(InvalidValue)?;
        let (mut open, mut count) = (OPEN.lock(), imported.count.lock());
        *count = count.checked_sub(1).ok_or(InvalidValue)?;
        if *count > 0 {
            return Ok(());
        }
        open.remove(&(imported.key, found.context.0));
        drop((open, count));
        Allocation::remove(address, |_| true)?.wait_until_unused()
    }
}
