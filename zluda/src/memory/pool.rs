//! Pools for stream-ordered allocation. A freed block is kept with the point in its stream from which it is unused.

use super::{Allocation, Block, Kind};
use crate::handle::object;
use crate::prelude::*;
use crate::work::{Command, Marker, Stream};
use std::collections::BTreeMap;

/// How many blocks of a fitting size are looked at before a new one is made.
const CANDIDATES: usize = 32;

/// Whether any pool may hold more than its threshold.
static TRIM_DUE: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, Default)]
pub struct Gauge {
    pub current: u64,
    pub highest: u64,
}

impl Gauge {
    pub fn add(&mut self, bytes: i64) {
        self.current = self.current.wrapping_add_signed(bytes);
        self.highest = self.highest.max(self.current);
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Default,
    Created,
    /// This and the next have a key that names the pool in every process.
    Shareable(u64),
    Imported(u64),
}

pub struct Pool {
    pub handle: CUmemoryPool,
    pub device: &'static Device,
    pub memory: ze::MemoryKind,
    pub limit: u64,
    pub origin: Origin,
    pub state: Mutex<State>,
}
object!(Pool, CUmemoryPool, InvalidValue);

#[derive(Default)]
pub struct State {
    /// By size and address.
    spare: BTreeMap<(usize, u64), Spare>,
    pub reserved: Gauge,
    pub used: Gauge,
    pub release_threshold: u64,
    /// The three reuse policies, in the order of their attributes. We reuse only what all of them allow.
    pub forbidden_reuse: [bool; 3],
    /// The other devices that were given access.
    pub peers: Vec<CUdevice>,
}

struct Spare {
    block: Arc<Block>,
    free_after: Option<Arc<Marker>>,
}

impl Spare {
    fn is_unused(&self, patience: Patience) -> bool {
        self.free_after.as_ref().is_none_or(|marker| marker.is_reached(patience) != Ok(false))
    }
}

/// What stands behind an allocation from a pool.
pub struct Pooled {
    pub pool: Arc<Pool>,
    pub block: Arc<Block>,
    /// What was asked for.
    size: usize,
}

impl State {
    fn trim(&mut self, keep: u64, patience: Patience) {
        let reserved = &mut self.reserved;
        self.spare.retain(|&(size, _), spare| {
            let goes = reserved.current > keep && spare.is_unused(patience);
            reserved.add(if goes { -(size as i64) } else { 0 });
            !goes
        });
    }
}

impl Pool {
    pub fn create(device: &'static Device, memory: ze::MemoryKind, limit: u64, origin: Origin) -> Arc<Self> {
        Self { handle: unique(), device, memory, limit, origin, state: Mutex::default() }.register()
    }

    pub fn allocate(self: &Arc<Self>, size: usize, stream: &Stream) -> Result<u64> {
        let block = self.take(size.checked_next_multiple_of(super::block::ALIGNMENT).ok_or(OutOfMemory)?, stream)?;
        self.state.lock().used.add(size as i64);
        let kind = Kind::Pooled(self.memory);
        let (address, backing) = (block.address(), Arc::new(Pooled { pool: self.clone(), block, size }));
        Allocation::new(address, size, kind, self.device, CUcontext::default(), backing).add().map(|_| address)
    }

    fn take(&self, size: usize, stream: &Stream) -> Result<Arc<Block>> {
        let mut state = self.state.lock();
        let fitting = state.spare.range((size, 0)..=(size.saturating_add(size / 2), u64::MAX));
        let ours = |spare: &Spare| spare.free_after.as_ref().is_some_and(|marker| marker.is_on(&stream.queue));
        let found = fitting.take(CANDIDATES).find(|(_, spare)| ours(spare) || spare.is_unused(Patience::Poll));
        let block = match found.map(|(key, _)| *key).and_then(|key| state.spare.remove(&key)) {
            Some(spare) => spare.block,
            None => {
                let new = |state: &State| {
                    ensure(state.reserved.current.saturating_add(size as u64) <= self.limit, OutOfMemory)?;
                    Block::new(self.device, self.memory, size)
                };
                let block = new(&state).or_else(|_| {
                    state.trim(0, Patience::Wait);
                    new(&state)
                })?;
                state.reserved.add(size as i64);
                block
            }
        };
        Ok(block)
    }

    pub fn trim(&self, keep: u64) {
        self.state.lock().trim(keep, Patience::Poll);
    }

    /// Gives back what pools hold above their thresholds, as CUDA does at each synchronisation.
    pub fn trim_all() {
        if TRIM_DUE.load(Relaxed) && TRIM_DUE.swap(false, Relaxed) {
            for pool in Self::all() {
                let state = &mut *pool.state.lock();
                state.trim(state.release_threshold, Patience::Poll);
                TRIM_DUE.fetch_or(state.reserved.current > state.release_threshold && !state.spare.is_empty(), Relaxed);
            }
        }
    }
}

impl Pooled {
    /// Returns the block after the work on `stream`, or at once.
    pub fn give_back(&self, stream: Option<&Stream>) -> Result {
        let after =
            |stream: &Stream| stream.submit(Command::Keep(self.block.clone())).and_then(|()| stream.mark(false));
        let spare = Spare { block: self.block.clone(), free_after: stream.map(after).transpose()? };
        let mut state = self.pool.state.lock();
        state.used.add(-(self.size as i64));
        state.spare.insert((self.block.size(), self.block.address()), spare);
        TRIM_DUE.fetch_or(state.reserved.current > state.release_threshold, Relaxed);
        Ok(())
    }
}
