//! Unified and virtual memory. All of it is the process's own.

use crate::device::{chained, limits, memory_bytes};
use crate::heap::Heap;
use crate::{Result, destroy, into_handle, object, os, put, strict};
use level_zero_sys::*;
use parking_lot::Mutex;
use std::collections::BTreeMap;

fn virtual_page() -> Result<usize> {
    if os::HAS_VIRTUAL_MEMORY { Ok(2 << 20) } else { Err(ZE_RESULT_ERROR_UNSUPPORTED_FEATURE) }
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Device,
    Host,
    Imported,
}

struct Allocations {
    /// By [`Place`].
    heaps: [Heap; 2],
    blocks: BTreeMap<usize, (Place, usize)>,
    bytes: usize,
}

static ALLOCATIONS: Mutex<Allocations> =
    Mutex::new(Allocations { heaps: [Heap::new(), Heap::new()], blocks: BTreeMap::new(), bytes: 0 });

/// Lets threads of the process touch device memory, or makes them fault on it as they would with a GPU.
pub fn expose_device_memory(exposed: bool) {
    let access = if exposed { ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE } else { ZE_MEMORY_ACCESS_ATTRIBUTE_NONE };
    for (start, size) in ALLOCATIONS.lock().heaps[Place::Device as usize].mappings() {
        // SAFETY: the heap owns the mapping, and no Rust reference points into it.
        unsafe { os::protect(start, size, access) };
    }
}

/// What [`Heap::file_of`] says of a block, and its size.
pub fn shared_place(address: usize, may_move: bool) -> Result<(i32, usize, usize)> {
    let mut all = ALLOCATIONS.lock();
    let (place, size) = *all.blocks.get(&address).ok_or(ZE_RESULT_ERROR_INVALID_ARGUMENT)?;
    let found = all.heaps.get_mut(place as usize).and_then(|heap| heap.file_of(address, may_move));
    found.map(|(descriptor, offset)| (descriptor, offset, size)).ok_or(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY)
}

unsafe fn allocate(place: Place, next: *const c_void, size: usize, alignment: usize, out: *mut *mut c_void) -> Result {
    let relaxed = unsafe { chained::<()>(next, ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC) }.is_some();
    if size == 0 || size as u64 > limits().allocation_bytes && !relaxed {
        return Err(ZE_RESULT_ERROR_UNSUPPORTED_SIZE);
    }
    let (block, mut all) = (Heap::block_size(size, alignment), ALLOCATIONS.lock());
    let fits = all.bytes.saturating_add(block) as u64 <= memory_bytes()?;
    let address = fits.then(|| all.heaps[place as usize].allocate(block, alignment)).flatten();
    let address = address.ok_or(ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY)?;
    all.blocks.insert(address, (place, block));
    all.bytes += block;
    unsafe { put(out, address as _) }
}

pub unsafe fn zeMemAllocDevice(
    _: ze_context_handle_t,
    description: *const ze_device_mem_alloc_desc_t,
    size: usize,
    alignment: usize,
    _: ze_device_handle_t,
    out: *mut *mut c_void,
) -> Result {
    unsafe { allocate(Place::Device, (*description).pNext, size, alignment, out) }
}

pub unsafe fn zeMemAllocHost(
    _: ze_context_handle_t,
    description: *const ze_host_mem_alloc_desc_t,
    size: usize,
    alignment: usize,
    out: *mut *mut c_void,
) -> Result {
    let (next, import) = (unsafe { (*description).pNext }, ZE_STRUCTURE_TYPE_EXTERNAL_MEMMAP_SYSMEM_EXT_DESC);
    let Some(pages) = (unsafe { chained::<ze_external_memmap_sysmem_ext_desc_t>(next, import) }) else {
        return unsafe { allocate(Place::Host, next, size, alignment, out) };
    };
    let (address, mut all) = (unsafe { (*pages).pSystemMemory } as usize, ALLOCATIONS.lock());
    let overlaps =
        all.blocks.range(..address + size).next_back().is_some_and(|(start, (_, size))| start + size > address);
    if !(address | size).is_multiple_of(4096) || overlaps {
        return Err(ZE_RESULT_ERROR_INVALID_ARGUMENT);
    }
    all.blocks.insert(address, (Place::Imported, size));
    unsafe { put(out, address as _) }
}

pub unsafe fn zeMemAllocShared(
    _: ze_context_handle_t,
    description: *const ze_device_mem_alloc_desc_t,
    _: *const ze_host_mem_alloc_desc_t,
    size: usize,
    alignment: usize,
    _: ze_device_handle_t,
    out: *mut *mut c_void,
) -> Result {
    unsafe { allocate(Place::Host, (*description).pNext, size, alignment, out) }
}

pub unsafe fn zeMemFree(_: ze_context_handle_t, pointer: *mut c_void) -> Result {
    let address = pointer as usize;
    let (place, block) = ALLOCATIONS.lock().blocks.remove(&address).ok_or(ZE_RESULT_ERROR_INVALID_ARGUMENT)?;
    strict::check_unused(address..address + block, "memory");
    if place != Place::Imported {
        let mut all = ALLOCATIONS.lock();
        all.bytes -= block;
        unsafe { all.heaps[place as usize].free(address, block) };
    }
    Ok(())
}

pub unsafe fn zePhysicalMemCreate(
    _: ze_context_handle_t,
    _: ze_device_handle_t,
    description: *mut ze_physical_mem_desc_t,
    out: *mut ze_physical_mem_handle_t,
) -> Result {
    let (ze_physical_mem_desc_t { size, pNext, .. }, tag) =
        (unsafe { *description }, ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMPORT_FD);
    let pages = match unsafe { chained::<ze_external_memory_import_fd_t>(pNext, tag) } {
        Some(import) => os::Pages::of_process(std::process::id().into(), unsafe { (*import).fd } as u64)
            .ok_or(ZE_RESULT_ERROR_INVALID_ARGUMENT),
        None => (size as u64 <= memory_bytes()?)
            .then(|| os::Pages::new(size))
            .flatten()
            .ok_or(ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY),
    };
    unsafe { put(out, into_handle(pages?)) }
}

pub unsafe fn zePhysicalMemGetProperties(
    _: ze_context_handle_t,
    memory: ze_physical_mem_handle_t,
    out: *mut ze_physical_mem_properties_t,
) -> Result {
    let (pages, out) = unsafe { (object::<os::Pages>(memory), &mut *out) };
    (out.id, out.size) = (memory.0 as u64, pages.size());
    let export =
        unsafe { chained::<ze_external_memory_export_fd_t>(out.pNext, ZE_STRUCTURE_TYPE_EXTERNAL_MEMORY_EXPORT_FD) };
    export.map_or(Ok(()), |export| unsafe { put(&raw mut (*export).fd, pages.descriptor()) })
}

pub unsafe fn zePhysicalMemDestroy(_: ze_context_handle_t, memory: ze_physical_mem_handle_t) -> Result {
    unsafe { destroy::<os::Pages>(memory) }
}

pub unsafe fn zeVirtualMemQueryPageSize(
    _: ze_context_handle_t,
    _: ze_device_handle_t,
    _: usize,
    out: *mut usize,
) -> Result {
    unsafe { put(out, virtual_page()?) }
}

pub unsafe fn zeVirtualMemReserve(
    _: ze_context_handle_t,
    hint: *const c_void,
    size: usize,
    out: *mut *mut c_void,
) -> Result {
    let address = os::reserve(hint as usize, size, virtual_page()?).ok_or(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY)?;
    unsafe { put(out, address as _) }
}

pub unsafe fn zeVirtualMemFree(_: ze_context_handle_t, start: *const c_void, size: usize) -> Result {
    unsafe { os::unmap(start as usize, size) };
    Ok(())
}

pub unsafe fn zeVirtualMemMap(
    context: ze_context_handle_t,
    start: *const c_void,
    size: usize,
    memory: ze_physical_mem_handle_t,
    offset: usize,
    access: ze_memory_access_attribute_t,
) -> Result {
    unsafe {
        object::<os::Pages>(memory).map(start as usize, size, offset).ok_or(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY)?;
        zeVirtualMemSetAccessAttribute(context, start, size, access)
    }
}

pub unsafe fn zeVirtualMemUnmap(_: ze_context_handle_t, start: *const c_void, size: usize) -> Result {
    strict::check_unused(start as usize..start as usize + size, "a mapping");
    unsafe { os::Pages::unmap(start as usize, size) }.ok_or(ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY)
}

pub unsafe fn zeVirtualMemSetAccessAttribute(
    _: ze_context_handle_t,
    start: *const c_void,
    size: usize,
    access: ze_memory_access_attribute_t,
) -> Result {
    unsafe { os::protect(start as usize, size, access) }.ok_or(ZE_RESULT_ERROR_INVALID_ARGUMENT)
}
