//! The ranges of addresses that the application knows, in one map for the whole process.

use super::{Advice, Mapping};
use crate::prelude::*;
use crate::sharing::Notice;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Device,
    Managed,
    Pinned {
        flags: u32,
    },
    /// The application's own memory. `mapped` says whether kernels can reach it.
    Registered {
        flags: u32,
        mapped: bool,
    },
    Pooled(ze::MemoryKind),
    /// From an allocation node.
    Graph,
    /// Virtual memory.
    Mapped,
    /// Another process's.
    Imported {
        pooled: bool,
    },
    /// A module's variables.
    Variables {
        managed: bool,
    },
}

impl Kind {
    pub fn is_host(self) -> bool {
        matches!(self, Self::Pinned { .. } | Self::Registered { .. } | Self::Pooled(ze::MemoryKind::Host))
    }

    pub fn is_managed(self) -> bool {
        matches!(self, Self::Managed | Self::Variables { managed: true } | Self::Pooled(ze::MemoryKind::Shared))
    }
}

pub struct Allocation {
    pub address: u64,
    pub size: usize,
    pub id: usize,
    pub kind: Kind,
    pub device: &'static Device,
    /// The context that frees it when destroyed, or null.
    pub context: CUcontext,
    pub synchronous_copies: AtomicBool,
    /// Empty until there is any.
    pub(super) advice: Mutex<Vec<Advice>>,
    /// Once it has been exported. It goes before the memory does.
    pub notice: Mutex<Option<Box<Notice>>>,
    backing: Held,
}

static ALLOCATIONS: RwLock<BTreeMap<u64, Arc<Allocation>>> = RwLock::new(BTreeMap::new());

fn has_gap(all: &BTreeMap<u64, Arc<Allocation>>, start: u64, end: u64) -> bool {
    all.range(..end).next_back().is_none_or(|(_, last)| last.end() <= start)
}

impl Allocation {
    pub fn new(
        address: u64,
        size: usize,
        kind: Kind,
        device: &'static Device,
        context: CUcontext,
        backing: Held,
    ) -> Self {
        Self {
            address,
            size,
            id: unique(),
            kind,
            device,
            context,
            synchronous_copies: kind.is_managed().into(),
            advice: Mutex::default(),
            notice: Mutex::default(),
            backing,
        }
    }

    /// Fails if part of the range is known already.
    pub fn add(self) -> Result<Arc<Self>> {
        let mut all = ALLOCATIONS.write();
        ensure(has_gap(&all, self.address, self.end()), AlreadyRegistered)?;
        Ok(all.entry(self.address).or_insert(Arc::new(self)).clone())
    }

    pub fn is_free(address: u64, size: usize) -> bool {
        has_gap(&ALLOCATIONS.read(), address, address.saturating_add(size as u64))
    }

    /// What stands behind the allocation, if it is a `T`.
    pub fn backing<T: 'static>(&self) -> Option<&T> {
        self.backing.downcast_ref()
    }

    pub fn end(&self) -> u64 {
        self.address + self.size as u64
    }

    pub fn containing(address: u64) -> Option<Arc<Self>> {
        let all = ALLOCATIONS.read();
        all.range(..=address).next_back().map(|(_, found)| found).filter(|found| address < found.end()).cloned()
    }

    /// See [`ptx::Launch::is_buffer`]. These kinds are whole blocks of device memory, which are staggered.
    pub fn is_buffer(address: u64) -> bool {
        ALLOCATIONS.read().get(&address).is_some_and(|found| {
            matches!(found.kind, Kind::Device | Kind::Graph | Kind::Pooled(ze::MemoryKind::Device))
                && found.size <= ptx::LARGEST_BUFFER
        })
    }

    /// The allocation that holds all of a range.
    pub fn spanning(address: u64, size: usize) -> Result<Arc<Self>> {
        Self::containing(address).filter(|found| found.holds(address, size)).ok_or(InvalidValue)
    }

    /// Whether `size` bytes from `address`, which is inside, are all there.
    pub fn holds(&self, address: u64, size: usize) -> bool {
        let mut end = self.end();
        if self.kind == Kind::Mapped {
            // Virtual memory runs on through neighbouring mappings.
            let usable = |next: &Arc<Self>| next.backing().is_some_and(Mapping::is_accessible);
            end = address;
            while let Some(next) = Self::containing(end).filter(|next| end - address < size as u64 && usable(next)) {
                end = next.end();
            }
        }
        size as u64 <= end - address
    }

    /// Forgets the allocation that starts at `address`, if it is of a kind that the caller may free.
    pub fn remove(address: u64, may_free: impl Fn(Kind) -> bool) -> Result<Arc<Self>> {
        let mut all = ALLOCATIONS.write();
        valid(all.get(&address).is_some_and(|found| may_free(found.kind)))?;
        all.remove(&address).ok_or(InvalidValue)
    }

    pub fn remove_all_of(context: CUcontext) -> Vec<Arc<Self>> {
        ALLOCATIONS.write().extract_if(.., |_, found| found.context == context).map(|(_, found)| found).collect()
    }

    /// Waits for the work that could be using the memory. Kernels do not say what they touch, so that is all work.
    pub fn wait_until_unused(&self) -> Result {
        let reaches = |context: &&Arc<Context>| {
            self.kind != Kind::Device
                || context.device.ordinal == self.device.ordinal
                || context.preferences.lock().peers.contains(&self.context)
        };
        // Another context's failure is not the caller's.
        Context::all().iter().filter(reaches).for_each(|context| _ = context.wait_for_streams());
        current::any_context().map_or(Ok(()), |context| context.settle())
    }
}
