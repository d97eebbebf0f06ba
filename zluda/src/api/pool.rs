//! Stream-ordered allocation and its pools.

use super::location::{ordinal, require_device};
use super::pointer::write_sized;
use crate::abi::slice;
use crate::graph::{GraphAllocation, GraphMemory, capture};
use crate::memory::{Allocation, Kind, Origin, Pool, Pooled};
use crate::prelude::*;
use crate::work::{Command, Stream, Work};
use std::collections::BTreeMap;
use ze::MemoryKind;

const IMPORTED: Kind = Kind::Imported { pooled: true };

type Purpose = (CUdevice, CUmemAllocationType);

/// The default and the current pool for each location and type of allocation.
static CHOSEN: Mutex<BTreeMap<Purpose, [Arc<Pool>; 2]>> = Mutex::new(BTreeMap::new());

fn new_pool(place: CUdevice, kind: CUmemAllocationType, limit: u64, origin: Origin) -> Result<Arc<Pool>> {
    let memory = match (kind, place) {
        (CU_MEM_ALLOCATION_TYPE_MANAGED, _) => MemoryKind::Shared,
        (CU_MEM_ALLOCATION_TYPE_PINNED, CU_DEVICE_CPU) => MemoryKind::Host,
        (CU_MEM_ALLOCATION_TYPE_PINNED, 0..) => MemoryKind::Device,
        _ => return Err(InvalidValue),
    };
    Ok(Pool::create(Device::get(place.max(0))?, memory, limit, origin))
}

fn with_chosen<T>(
    place: CUdevice,
    kind: CUmemAllocationType,
    visit: impl FnOnce(&mut [Arc<Pool>; 2]) -> T,
) -> Result<T> {
    Ok(visit(match CHOSEN.lock().entry((place, kind)) {
        std::collections::btree_map::Entry::Occupied(pools) => pools.into_mut(),
        std::collections::btree_map::Entry::Vacant(none) => {
            none.insert(new_pool(place, kind, u64::MAX, Origin::Default).map(|pool| [pool.clone(), pool])?)
        }
    }))
}

fn choose(place: CUdevice, kind: CUmemAllocationType, pool: Arc<Pool>) -> Result {
    valid(!matches!(pool.origin, Origin::Imported(_)))?;
    with_chosen(place, kind, |[default, current]| {
        valid(pool.device.ordinal == default.device.ordinal && pool.memory == default.memory).map(|()| *current = pool)
    })?
}

pub fn cuDeviceGetDefaultMemPool(out: &mut CUmemoryPool, device: &Device) -> Result {
    with_chosen(device.ordinal, CU_MEM_ALLOCATION_TYPE_PINNED, |[default, _]| *out = default.handle)
}

pub fn cuDeviceGetMemPool(out: &mut CUmemoryPool, device: &Device) -> Result {
    with_chosen(device.ordinal, CU_MEM_ALLOCATION_TYPE_PINNED, |[_, current]| *out = current.handle)
}

pub fn cuDeviceSetMemPool(device: &Device, pool: Arc<Pool>) -> Result {
    choose(device.ordinal, CU_MEM_ALLOCATION_TYPE_PINNED, pool)
}

pub fn cuMemGetDefaultMemPool(
    out: &mut CUmemoryPool,
    location: &mut CUmemLocation,
    kind: CUmemAllocationType,
) -> Result {
    with_chosen(ordinal(location)?, kind, |[default, _]| *out = default.handle)
}

pub fn cuMemGetMemPool(out: &mut CUmemoryPool, location: &mut CUmemLocation, kind: CUmemAllocationType) -> Result {
    with_chosen(ordinal(location)?, kind, |[_, current]| *out = current.handle)
}

pub fn cuMemSetMemPool(location: &mut CUmemLocation, kind: CUmemAllocationType, pool: Arc<Pool>) -> Result {
    choose(ordinal(location)?, kind, pool)
}

pub fn cuMemPoolCreate(out: &mut CUmemoryPool, properties: &CUmemPoolProps) -> Result {
    let place = ordinal(&properties.location)?;
    let is_shareable = super::sharing::is_wanted(properties.handleTypes, Device::get(place.max(0))?)?;
    ensure(!is_shareable || place >= 0 && properties.allocType == CU_MEM_ALLOCATION_TYPE_PINNED, NotSupported)?;
    let origin = if is_shareable { Origin::Shareable(crate::sharing::random()) } else { Origin::Created };
    let limit = if properties.maxSize == 0 { u64::MAX } else { properties.maxSize as u64 };
    new_pool(place, properties.allocType, limit, origin).map(|pool| *out = pool.handle)
}

pub fn cuMemPoolDestroy(pool: Arc<Pool>) -> Result {
    valid(pool.origin != Origin::Default)?;
    for [default, current] in CHOSEN.lock().values_mut().filter(|[_, current]| current.handle == pool.handle) {
        *current = default.clone();
    }
    Pool::unregister(pool.handle).map(drop)
}

pub fn cuMemPoolTrimTo(pool: Arc<Pool>, keep: usize) -> Result {
    pool.trim(keep as u64);
    Ok(())
}

fn reuse_policy(attribute: CUmemPool_attribute) -> Option<usize> {
    (1..=3).contains(&attribute.0).then(|| attribute.0 as usize - 1)
}

pub unsafe fn cuMemPoolGetAttribute(pool: Arc<Pool>, attribute: CUmemPool_attribute, out: *mut c_void) -> Result {
    let (state, on_host) = (pool.state.lock(), pool.memory == MemoryKind::Host);
    let answer = match attribute {
        CU_MEMPOOL_ATTR_RELEASE_THRESHOLD => (state.release_threshold, 8),
        CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT => (state.reserved.current, 8),
        CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH => (state.reserved.highest, 8),
        CU_MEMPOOL_ATTR_USED_MEM_CURRENT => (state.used.current, 8),
        CU_MEMPOOL_ATTR_USED_MEM_HIGH => (state.used.highest, 8),
        CU_MEMPOOL_ATTR_MAX_POOL_SIZE => (if pool.limit == u64::MAX { 0 } else { pool.limit }, 8),
        CU_MEMPOOL_ATTR_ALLOCATION_TYPE if pool.memory == MemoryKind::Shared => {
            (CU_MEM_ALLOCATION_TYPE_MANAGED.0.into(), 4)
        }
        CU_MEMPOOL_ATTR_ALLOCATION_TYPE => (CU_MEM_ALLOCATION_TYPE_PINNED.0.into(), 4),
        CU_MEMPOOL_ATTR_LOCATION_TYPE => {
            (if on_host { CU_MEM_LOCATION_TYPE_HOST } else { CU_MEM_LOCATION_TYPE_DEVICE }.0.into(), 4)
        }
        CU_MEMPOOL_ATTR_LOCATION_ID => (pool.device.ordinal as u64, 4),
        CU_MEMPOOL_ATTR_EXPORT_HANDLE_TYPES => {
            (super::sharing::handle_types(matches!(pool.origin, Origin::Shareable(_))).0.into(), 4)
        }
        CU_MEMPOOL_ATTR_HW_DECOMPRESS_ENABLED => (0, 4),
        other => ((!state.forbidden_reuse[reuse_policy(other).ok_or(InvalidValue)?]).into(), 4),
    };
    unsafe { write_sized(out, answer) }
}

pub unsafe fn cuMemPoolSetAttribute(pool: Arc<Pool>, attribute: CUmemPool_attribute, value: *mut c_void) -> Result {
    let state = &mut *pool.state.lock();
    if let Some(policy) = reuse_policy(attribute) {
        state.forbidden_reuse[policy] = unsafe { slice(value.cast::<i32>(), 1) }?[0] == 0;
        return Ok(());
    }
    match (attribute, unsafe { slice(value.cast::<u64>(), 1) }?[0]) {
        (CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, bytes) => state.release_threshold = bytes,
        (CU_MEMPOOL_ATTR_RESERVED_MEM_HIGH, 0) => state.reserved.highest = state.reserved.current,
        (CU_MEMPOOL_ATTR_USED_MEM_HIGH, 0) => state.used.highest = state.used.current,
        _ => return Err(InvalidValue),
    }
    Ok(())
}

pub unsafe fn cuMemPoolSetAccess(pool: Arc<Pool>, wishes: *const CUmemAccessDesc, count: usize) -> Result {
    for wish in unsafe { slice(wishes, count) }? {
        let (device, allowed) = (require_device(&wish.location)?, wish.flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
        valid(allowed || wish.flags == CU_MEM_ACCESS_FLAGS_PROT_NONE)?;
        let is_owner = pool.memory == MemoryKind::Device && device.ordinal == pool.device.ordinal;
        ensure(
            if allowed { pool.memory != MemoryKind::Device || device.can_access(pool.device)? } else { !is_owner },
            InvalidDevice,
        )?;
        let peers = &mut pool.state.lock().peers;
        peers.retain(|&peer| peer != device.ordinal);
        peers.extend(allowed.then_some(device.ordinal));
    }
    Ok(())
}

pub fn cuMemPoolGetAccess(flags: &mut CUmemAccess_flags, pool: Arc<Pool>, location: &mut CUmemLocation) -> Result {
    let (asked, owner) =
        (ordinal(location)?, if pool.memory == MemoryKind::Host { CU_DEVICE_CPU } else { pool.device.ordinal });
    let allowed = asked == owner || pool.state.lock().peers.contains(&asked);
    *flags = if allowed { CU_MEM_ACCESS_FLAGS_PROT_READWRITE } else { CU_MEM_ACCESS_FLAGS_PROT_NONE };
    Ok(())
}

pub fn cuMemAllocAsync(out: &mut u64, size: usize, stream: Arc<Stream>) -> Result {
    let pool =
        with_chosen(stream.context.device.ordinal, CU_MEM_ALLOCATION_TYPE_PINNED, |[_, current]| current.clone())?;
    cuMemAllocFromPoolAsync(out, size, pool, stream)
}

pub fn cuMemAllocFromPoolAsync(out: &mut u64, size: usize, pool: Arc<Pool>, stream: Arc<Stream>) -> Result {
    valid(!matches!(pool.origin, Origin::Imported(_)))?;
    *out = if size == 0 {
        0
    } else if stream.is_capturing() {
        let recaptured = stream.frontier.lock().as_ref().and_then(|it| it.capture.recapture.as_ref()?.allocation(size));
        let allocation = recaptured.map_or_else(|| GraphAllocation::new(pool.device, size), Ok)?;
        stream.enqueue(Work::Allocate(allocation.clone())).map(|()| allocation.block().address())?
    } else {
        capture::refuse_unsafe_call()?;
        pool.allocate(size, &stream)?
    };
    Ok(())
}

/// The work of a node that frees what an allocation node gave.
pub(super) fn free_in_graph(address: u64) -> Result<Work> {
    Allocation::containing(address)
        .filter(|it| it.address == address && it.kind == Kind::Graph)
        .map(Work::Free)
        .ok_or(InvalidValue)
}

pub fn cuMemFreeAsync(address: u64, stream: Arc<Stream>) -> Result {
    if address == 0 {
        return Ok(());
    }
    match free_in_graph(address) {
        Ok(free) => return stream.enqueue(free),
        Err(error) => ensure(!stream.is_capturing(), error)?,
    }
    let allocation = Allocation::remove(address, |kind| matches!(kind, Kind::Device | Kind::Pooled(_) | IMPORTED))?;
    match allocation.backing::<Pooled>() {
        Some(pooled) => pooled.give_back(Some(&stream)),
        None => stream.submit(Command::Keep(allocation)),
    }
}

pub fn cuMemFree_v2(address: u64) -> Result {
    capture::refuse_unsafe_call()?;
    if address == 0 {
        return Ok(());
    }
    if let Ok(Work::Free(allocation)) = free_in_graph(address) {
        return allocation.wait_until_unused().and(allocation.backing().map_or(Ok(()), GraphMemory::free));
    }
    let allocation =
        Allocation::remove(address, |kind| matches!(kind, Kind::Device | Kind::Managed | Kind::Pooled(_) | IMPORTED))?;
    allocation.wait_until_unused().and(allocation.backing::<Pooled>().map_or(Ok(()), |pooled| pooled.give_back(None)))
}
