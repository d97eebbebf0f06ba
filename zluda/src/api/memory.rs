//! Allocating and freeing.

use crate::abi::optional;
use crate::graph::capture;
use crate::memory::texture::TEXTURE_ALIGNMENT;
use crate::memory::{Allocation, Block, Kind};
use crate::os::PAGE_BYTES;
use crate::prelude::*;
use ze::MemoryKind;

fn allocate(kind: Kind, size: usize) -> Result<u64> {
    let context = current::context()?;
    capture::refuse_unsafe_call()?;
    let (device, page) = (context.device, PAGE_BYTES as usize);
    let block = match kind {
        Kind::Pinned { .. } => Block::aligned(device, MemoryKind::Host, size, if size < page { 0 } else { page }),
        Kind::Managed => Block::aligned(device, MemoryKind::Shared, size, if size < page { 0 } else { page }),
        _ => Block::new(device, MemoryKind::Device, size),
    }?;
    Ok(Allocation::new(block.address(), size, kind, device, context.handle, block).add()?.address)
}

pub fn cuMemGetInfo_v2(free: Option<&mut usize>, total: Option<&mut usize>) -> Result {
    let device = current::context()?.device;
    let bytes = device.properties().memory_bytes;
    optional(free, bytes.saturating_sub(device.allocated_bytes.load(Relaxed)) as usize);
    optional(total, bytes as usize);
    Ok(())
}

pub fn cuMemAlloc_v2(out: &mut u64, size: usize) -> Result {
    current::context().and(valid(size > 0))?;
    allocate(Kind::Device, size).map(|address| *out = address)
}

pub fn cuMemAllocPitch_v2(out: &mut u64, pitch: &mut usize, width: usize, height: usize, element_bytes: u32) -> Result {
    valid(matches!(element_bytes, 4 | 8 | 16))?;
    *pitch = width.checked_next_multiple_of(TEXTURE_ALIGNMENT).ok_or(OutOfMemory)?;
    cuMemAlloc_v2(out, pitch.checked_mul(height).ok_or(OutOfMemory)?)
}

pub fn cuMemAllocManaged(out: &mut u64, size: usize, flags: u32) -> Result {
    valid(size > 0 && matches!(flags, CU_MEM_ATTACH_GLOBAL | CU_MEM_ATTACH_HOST))?;
    allocate(Kind::Managed, size).map(|address| *out = address)
}

pub fn cuMemAllocHost_v2(out: &mut *mut c_void, size: usize) -> Result {
    cuMemHostAlloc(out, size, 0)
}

pub fn cuMemHostAlloc(out: &mut *mut c_void, size: usize, flags: u32) -> Result {
    current::context().and(valid(flags < 2 * CU_MEMHOSTALLOC_WRITECOMBINED))?;
    *out = if size == 0 { 0 } else { allocate(Kind::Pinned { flags }, size)? } as _;
    Ok(())
}

pub fn cuMemFreeHost(pointer: *mut c_void) -> Result {
    capture::refuse_unsafe_call()?;
    if pointer.is_null() {
        return Ok(());
    }
    Allocation::remove(pointer as u64, |kind| matches!(kind, Kind::Pinned { .. }))?.wait_until_unused()
}

pub unsafe fn cuMemHostRegister_v2(pointer: *mut c_void, size: usize, flags: u32) -> Result {
    let (context, address) = (current::context()?, pointer as u64);
    capture::refuse_unsafe_call()?;
    let end = address.checked_add(size as u64).ok_or(InvalidValue)?;
    valid(size > 0 && flags < 2 * CU_MEMHOSTREGISTER_READ_ONLY)?;
    if let Some(known) = Allocation::containing(address) {
        return Err(if matches!(known.kind, Kind::Registered { .. }) { AlreadyRegistered } else { InvalidValue });
    }
    valid(crate::os::is_mapped(address) && crate::os::is_mapped(end - 1))?;
    let (device, first_page) = (context.device, address & !(PAGE_BYTES - 1));
    let pages = (end.next_multiple_of(PAGE_BYTES) - first_page) as usize;
    let reachable = device.properties().system_memory_access;
    let import =
        (!reachable).then(|| unsafe { ze::Memory::import(&device.ze_context, first_page, pages) }.ok()).flatten();
    // Copies work from any memory, so only mapping needs the driver's help.
    let mapped = reachable || import.is_some();
    ensure(mapped || flags & CU_MEMHOSTREGISTER_DEVICEMAP == 0, NotSupported)?;
    Allocation::new(address, size, Kind::Registered { flags, mapped }, device, context.handle, Arc::new(import))
        .add()
        .map(drop)
}
pub use cuMemHostRegister_v2 as cuMemHostRegister;

pub fn cuMemHostUnregister(pointer: *mut c_void) -> Result {
    let address = pointer as u64;
    capture::refuse_unsafe_call()?;
    valid(address != 0)?;
    Allocation::containing(address).ok_or(NotRegistered)?;
    Allocation::remove(address, |kind| matches!(kind, Kind::Registered { .. }))?.wait_until_unused()
}

pub fn cuMemHostGetDevicePointer_v2(out: &mut u64, pointer: *mut c_void, flags: u32) -> Result {
    let kind = Allocation::containing(pointer as u64).ok_or(InvalidValue)?.kind;
    valid(flags == 0 && (kind.is_host() || kind.is_managed()))?;
    ensure(!matches!(kind, Kind::Registered { mapped: false, .. }), NotSupported).map(|()| *out = pointer as u64)
}

pub fn cuMemHostGetFlags(out: &mut u32, pointer: *mut c_void) -> Result {
    *out = match Allocation::containing(pointer as u64).map(|found| found.kind) {
        Some(Kind::Pinned { flags } | Kind::Registered { flags, .. }) => flags | CU_MEMHOSTALLOC_DEVICEMAP,
        Some(Kind::Managed) => CU_MEMHOSTALLOC_DEVICEMAP,
        _ => return Err(InvalidValue),
    };
    Ok(())
}

pub fn cuMemGetAddressRange_v2(base: Option<&mut u64>, size: Option<&mut usize>, address: u64) -> Result {
    current::context()?;
    let found = Allocation::containing(address).ok_or(NotFound)?;
    optional(base, found.address);
    optional(size, found.size);
    Ok(())
}
