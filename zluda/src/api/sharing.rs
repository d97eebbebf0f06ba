//! Sharing memory and events between processes.

use super::pointer::write_sized;
use crate::memory::{Allocation, Block, Kind, Origin, Physical, Pool, Pooled};
use crate::os;
use crate::prelude::*;
use crate::sharing::{self, Imported, SharedEvent};
use crate::work::Event;

const DESCRIPTOR: CUmemAllocationHandleType = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

pub(super) fn handle_types(is_shareable: bool) -> CUmemAllocationHandleType {
    if is_shareable { DESCRIPTOR } else { CU_MEM_HANDLE_TYPE_NONE }
}

/// Whether new memory is to be shareable.
pub(super) fn is_wanted(types: CUmemAllocationHandleType, device: &Device) -> Result<bool> {
    let is_wanted = types != CU_MEM_HANDLE_TYPE_NONE;
    ensure(!is_wanted || types == DESCRIPTOR && device.properties().shares_memory, NotSupported).map(|()| is_wanted)
}

pub fn cuIpcGetEventHandle(out: &mut CUipcEventHandle, event: Arc<Event>) -> Result {
    let shared = event.shared.as_ref().ok_or(if cfg!(unix) { InvalidHandle } else { NotSupported })?;
    out.reserved = shared.notice.ticket().map(|byte| byte as c_char);
    Ok(())
}

pub fn cuIpcOpenEventHandle(out: &mut CUevent, handle: CUipcEventHandle) -> Result {
    let context = current::context()?;
    SharedEvent::open(&handle.reserved.map(|byte| byte as u8)).map(|it| *out = Event::create(context, false, Some(it)))
}

pub fn cuIpcGetMemHandle(out: &mut CUipcMemHandle, address: u64) -> Result {
    current::context()?;
    let found = Allocation::containing(address).filter(|found| found.kind == Kind::Device).ok_or(InvalidValue)?;
    out.reserved =
        sharing::export(&found, found.backing::<Block>().ok_or(InvalidValue)?, 0)?.map(|byte| byte as c_char);
    Ok(())
}

pub fn cuIpcOpenMemHandle_v2(out: &mut u64, handle: CUipcMemHandle, flags: u32) -> Result {
    let context = current::context()?;
    valid(flags <= CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)?;
    Imported::open(&handle.reserved.map(|byte| byte as u8), 0, context.device, context.handle).map(|it| *out = it)
}
pub use cuIpcOpenMemHandle_v2 as cuIpcOpenMemHandle;

pub fn cuIpcCloseMemHandle(address: u64) -> Result {
    current::context().and_then(|_| Imported::close(address))
}

unsafe fn give_descriptor(
    out: *mut c_void,
    kind: CUmemAllocationHandleType,
    flags: u64,
    make: impl FnOnce() -> Result<i32>,
) -> Result {
    valid(!out.is_null() && kind == DESCRIPTOR && flags == 0)?;
    unsafe { write_sized(out, (make()? as u64, size_of::<i32>())) }
}

/// Level Zero does not say which device exported memory is on, so it is opened on the one in use.
fn importer(kind: CUmemAllocationHandleType) -> Result<&'static Device> {
    let device = current::any_context().map_or(Device::get(0), |context| Ok(context.device))?;
    valid(is_wanted(kind, device)?).map(|()| device)
}

pub unsafe fn cuMemExportToShareableHandle(
    out: *mut c_void,
    memory: u64,
    kind: CUmemAllocationHandleType,
    flags: u64,
) -> Result {
    unsafe { give_descriptor(out, kind, flags, || Physical::find(memory as usize)?.export()) }
}

pub fn cuMemImportFromShareableHandle(out: &mut u64, handle: *mut c_void, kind: CUmemAllocationHandleType) -> Result {
    let (device, descriptor) = (importer(kind)?, handle as i32);
    let size = os::size_behind(descriptor)? as usize;
    Physical::create(device, size, ze::Sharing::Imported(descriptor)).map(|memory| *out = memory.handle as u64)
}

pub unsafe fn cuMemPoolExportToShareableHandle(
    out: *mut c_void,
    pool: Arc<Pool>,
    kind: CUmemAllocationHandleType,
    flags: u64,
) -> Result {
    let Origin::Shareable(key) = pool.origin else { return Err(InvalidValue) };
    unsafe { give_descriptor(out, kind, flags, || Ok(os::token(key)?)) }
}

pub fn cuMemPoolImportFromShareableHandle(
    out: &mut CUmemoryPool,
    handle: *mut c_void,
    kind: CUmemAllocationHandleType,
    flags: u64,
) -> Result {
    let (device, key) = (importer(kind)?, os::read_token(handle as i32).map_err(|_| InvalidValue)?);
    valid(flags == 0 && key != 0)?;
    *out = Pool::create(device, ze::MemoryKind::Device, 0, Origin::Imported(key)).handle;
    Ok(())
}

pub fn cuMemPoolExportPointer(out: &mut CUmemPoolPtrExportData, address: u64) -> Result {
    let found = Allocation::containing(address).ok_or(InvalidValue)?;
    let Pooled { pool, block, .. } = found.backing().ok_or(InvalidValue)?;
    let Origin::Shareable(key) = pool.origin else { return Err(InvalidValue) };
    sharing::export(&found, block, key).map(|ticket| out.reserved = ticket)
}

pub fn cuMemPoolImportPointer(out: &mut u64, pool: Arc<Pool>, given: &mut CUmemPoolPtrExportData) -> Result {
    let Origin::Imported(key) = pool.origin else { return Err(InvalidValue) };
    Imported::open(&given.reserved, key, pool.device, CUcontext::default()).map(|address| *out = address)
}
