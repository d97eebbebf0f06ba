//! Memory in other processes. The heap is private, for the sake of huge pages, so the first export from one of its
//! mappings moves all of that mapping into a file.

use crate::memory::shared_place;
use crate::{Result, os, put, strict};
use level_zero_sys::*;
use parking_lot::{Mutex, RwLock};
use std::collections::BTreeMap;

const PAGE: usize = 4096;

static MOVING: RwLock<()> = RwLock::new(());

/// Runs a command while no pages move. It does not give way to a move that waits, since a running kernel may need it.
pub fn in_place<T>(command: impl FnOnce() -> T) -> T {
    let _staying = MOVING.read_recursive();
    command()
}

/// By the address that the caller has, the size of each block that is open.
static OPENED: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());

/// The first fields are where Intel's driver has them.
#[derive(Clone, Copy)]
#[repr(C)]
struct Handle {
    descriptor: u64,
    offset: usize,
    /// Zero where the imitated GPU leaves it to the caller to pass the descriptor.
    process: u64,

    size: usize,
}

pub unsafe fn zeMemGetIpcHandle(
    _: ze_context_handle_t,
    pointer: *const c_void,
    out: *mut ze_ipc_mem_handle_t,
) -> Result {
    let (descriptor, offset, size) = shared_place(pointer as usize, false).or_else(|_| {
        let _no_commands = MOVING.write();
        strict::with_device_memory(|| shared_place(pointer as usize, true))
    })?;
    let process = if strict::gpu().is_some_and(|gpu| gpu.generation.0 < 20) { 0 } else { std::process::id().into() };
    let handle = Handle { descriptor: descriptor as u64, offset, process, size };
    unsafe { put(out, Default::default()).map(|()| out.cast::<Handle>().write_unaligned(handle)) }
}

pub unsafe fn zeMemOpenIpcHandle(
    _: ze_context_handle_t,
    _: ze_device_handle_t,
    handle: ze_ipc_mem_handle_t,
    _: ze_ipc_memory_flags_t,
    out: *mut *mut c_void,
) -> Result {
    let Handle { descriptor, offset, process, size } = unsafe { (&raw const handle).cast::<Handle>().read_unaligned() };
    let (within, process) = (offset % PAGE, if process == 0 { std::process::id().into() } else { process });
    let start = os::Pages::of_process(process, descriptor).and_then(|pages| pages.view(within + size, offset - within));
    let address = start.ok_or(ZE_RESULT_ERROR_INVALID_ARGUMENT)? + within;
    OPENED.lock().insert(address, size);
    unsafe { put(out, address as _) }
}

pub unsafe fn zeMemCloseIpcHandle(_: ze_context_handle_t, pointer: *const c_void) -> Result {
    let (address, within) = (pointer as usize, pointer as usize % PAGE);
    let size = OPENED.lock().remove(&address).ok_or(ZE_RESULT_ERROR_INVALID_ARGUMENT)?;
    strict::check_unused(address..address + size, "memory");
    unsafe { os::unmap(address - within, within + size) };
    Ok(())
}
