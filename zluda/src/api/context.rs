//! Contexts.

use super::STREAM_PRIORITIES;
use crate::abi::optional;
use crate::context::Primary;
use crate::graph::capture;
use crate::prelude::*;
use crate::work::{Command, Event, Stream};

fn check_flags(flags: u32) -> Result {
    valid(flags & !CU_CTX_FLAGS_MASK == 0 && (flags & CU_CTX_SCHED_MASK).count_ones() <= 1)
}

pub fn cuDevicePrimaryCtxRetain(out: &mut CUcontext, device: &'static Device) -> Result {
    device.primary.retain(device).map(|()| *out = device.primary.handle)
}

pub fn cuDevicePrimaryCtxRelease_v2(device: &Device) -> Result {
    device.primary.release()
}
pub use cuDevicePrimaryCtxRelease_v2 as cuDevicePrimaryCtxRelease;

pub fn cuDevicePrimaryCtxReset_v2(device: &Device) -> Result {
    device.primary.reset();
    Ok(())
}
pub use cuDevicePrimaryCtxReset_v2 as cuDevicePrimaryCtxReset;

pub fn cuDevicePrimaryCtxSetFlags_v2(device: &Device, flags: u32) -> Result {
    check_flags(flags).map(|()| device.primary.set_flags(flags))
}
pub use cuDevicePrimaryCtxSetFlags_v2 as cuDevicePrimaryCtxSetFlags;

pub fn cuDevicePrimaryCtxGetState(device: &Device, flags: &mut u32, active: &mut i32) -> Result {
    (*flags, *active) = (device.primary.flags(), device.primary.active().is_some().into());
    Ok(())
}

pub fn cuCtxCreate_v2(out: &mut CUcontext, flags: u32, device: &'static Device) -> Result {
    check_flags(flags)?;
    *out = Context::create(unique(), device, flags)?.handle;
    current::push(*out);
    Ok(())
}

pub fn cuCtxCreate_v3(
    out: &mut CUcontext,
    _: *mut CUexecAffinityParam,
    count: i32,
    flags: u32,
    device: &'static Device,
) -> Result {
    ensure(count == 0, NotSupported)?;
    cuCtxCreate_v2(out, flags, device)
}

pub fn cuCtxCreate_v4(
    out: &mut CUcontext,
    extra: Option<&mut CUctxCreateParams>,
    flags: u32,
    device: &'static Device,
) -> Result {
    ensure(extra.is_none_or(|extra| extra.numExecAffinityParams == 0 && extra.cigParams.is_null()), NotSupported)?;
    cuCtxCreate_v2(out, flags, device)
}

pub fn cuCtxDestroy_v2(handle: CUcontext) -> Result {
    valid(handle.0 != 0)?;
    let context = Context::find(handle)?;
    ensure(!context.is_primary(), InvalidContext)?;
    context.destroy();
    if current::handle() == Some(handle) {
        current::pop();
    }
    Ok(())
}
pub use cuCtxDestroy_v2 as cuCtxDestroy;

pub fn cuCtxAttach(out: &mut CUcontext, flags: u32) -> Result {
    let context = valid(flags == 0).and(current::any_context())?;
    context.attachments.fetch_add(1, Relaxed);
    *out = context.handle;
    Ok(())
}

pub fn cuCtxDetach(context: Arc<Context>) -> Result {
    ensure(current::handle() == Some(context.handle), InvalidContext)?;
    let detached = context.attachments.fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1));
    detached.map_or_else(|_| cuCtxDestroy_v2(context.handle), |_| Ok(()))
}

/// NVIDIA's runtime makes a primary context current, and asks about it, before it is active.
fn device_of(handle: CUcontext) -> Result<&'static Device> {
    Primary::device_of(handle).map_or_else(|| Context::find(handle).map(|context| context.device), Ok)
}

pub fn cuCtxPushCurrent_v2(handle: CUcontext) -> Result {
    valid(handle.0 != 0)?;
    device_of(handle).map(|_| current::push(handle))
}
pub use cuCtxPushCurrent_v2 as cuCtxPushCurrent;

pub fn cuCtxPopCurrent_v2(out: Option<&mut CUcontext>) -> Result {
    let popped = current::pop();
    optional(out, popped.unwrap_or_default());
    popped.map(drop).ok_or(InvalidContext)
}
pub use cuCtxPopCurrent_v2 as cuCtxPopCurrent;

pub fn cuCtxSetCurrent(handle: CUcontext) -> Result {
    let new = (handle.0 != 0).then(|| device_of(handle)).transpose()?;
    current::pop();
    new.inspect(|_| current::push(handle));
    Ok(())
}

pub fn cuCtxGetCurrent(out: &mut CUcontext) -> Result {
    *out = current::handle().unwrap_or_default();
    Ok(())
}

pub fn cuCtxGetDevice(out: &mut CUdevice) -> Result {
    cuCtxGetDevice_v2(out, CUcontext::default())
}

pub fn cuCtxGetDevice_v2(out: &mut CUdevice, handle: CUcontext) -> Result {
    *out = match handle {
        CUcontext(0) => device_of(current::handle().ok_or(InvalidContext)?).map_err(|_| ContextIsDestroyed),
        handle => device_of(handle),
    }?
    .ordinal;
    Ok(())
}

pub fn cuCtxGetApiVersion(handle: CUcontext, version: &mut u32) -> Result {
    cuCtxGetDevice_v2(&mut 0, handle).map(|()| *version = 3020)
}

pub fn cuCtxGetId(handle: CUcontext, id: &mut u64) -> Result {
    current::or_given(handle).map(|context| *id = context.id as u64)
}

pub fn cuCtxGetFlags(flags: &mut u32) -> Result {
    let context = current::any_context()?;
    *flags = context.flags.load(Relaxed) | if context.is_primary() { CU_CTX_MAP_HOST } else { 0 };
    Ok(())
}

pub fn cuCtxSetFlags(flags: u32) -> Result {
    check_flags(flags)?;
    current::any_context().map(|context| context.flags.store(flags, Relaxed))
}

pub fn cuCtxSynchronize() -> Result {
    cuCtxSynchronize_v2(CUcontext::default())
}

pub fn cuCtxSynchronize_v2(handle: CUcontext) -> Result {
    let context = current::or_given(handle)?;
    capture::refuse_in(&context)?;
    context.synchronise()?;
    context.health.results_are_complete()
}

pub fn cuCtxGetLimit(value: &mut usize, limit: CUlimit) -> Result {
    *value = current::context()?.limit(limit)? as usize;
    Ok(())
}

pub fn cuCtxSetLimit(limit: CUlimit, value: usize) -> Result {
    capture::refuse_unsafe_call()?;
    current::context()?.set_limit(limit, value as u64)
}

pub fn cuCtxGetCacheConfig(config: &mut CUfunc_cache) -> Result {
    current::context().map(|context| *config = context.preferences.lock().cache)
}

pub fn cuCtxSetCacheConfig(config: CUfunc_cache) -> Result {
    valid(config.name().is_some())?;
    current::context().map(|context| context.preferences.lock().cache = config)
}

pub fn cuCtxGetSharedMemConfig(config: &mut CUsharedconfig) -> Result {
    current::context().map(|_| *config = CU_SHARED_MEM_CONFIG_FOUR_BYTE_BANK_SIZE)
}

/// The bank size is fixed, as on NVIDIA's GPUs of our compute capability.
pub fn cuCtxSetSharedMemConfig(config: CUsharedconfig) -> Result {
    current::context().and(valid(config.name().is_some()))
}

/// No line of the cache ever persists.
pub fn cuCtxResetPersistingL2Cache() -> Result {
    current::context().map(drop)
}

pub fn cuCtxGetStreamPriorityRange(least: Option<&mut i32>, greatest: Option<&mut i32>) -> Result {
    current::context()?;
    optional(least, *STREAM_PRIORITIES.end());
    optional(greatest, *STREAM_PRIORITIES.start());
    Ok(())
}

pub fn cuCtxRecordEvent(handle: CUcontext, event: Arc<Event>) -> Result {
    let context = current::or_given(handle)?;
    ensure(context.id == event.context.id, InvalidHandle)?;
    capture::refuse_in(&context)?;
    let streams = context.streams.read().clone();
    let side = Stream::aside(&context)?;
    streams.iter().try_for_each(|stream| side.submit(Command::Wait(stream.queue.mark(false)?)))?;
    event.record_on(&side)
}

pub fn cuCtxWaitEvent(handle: CUcontext, event: Arc<Event>) -> Result {
    let (context, Some(marker)) = (current::or_given(handle)?, event.marker()?) else { return Ok(()) };
    capture::refuse_in(&context)?;
    // Streams that are created later wait too.
    context.preferences.lock().awaited.push(marker.clone());
    let streams = context.streams.read().clone();
    streams.iter().try_for_each(|stream| stream.submit(Command::Wait(marker.clone())))
}

pub fn cuCtxEnablePeerAccess(peer: Arc<Context>, flags: u32) -> Result {
    let context = current::context()?;
    valid(flags == 0)?;
    ensure(
        context.device.ordinal != peer.device.ordinal && context.device.can_access(peer.device)?,
        PeerAccessUnsupported,
    )?;
    let peers = &mut context.preferences.lock().peers;
    ensure(!peers.contains(&peer.handle), PeerAccessAlreadyEnabled).map(|()| peers.push(peer.handle))
}

pub fn cuCtxDisablePeerAccess(peer: Arc<Context>) -> Result {
    let context = current::context()?;
    let peers = &mut context.preferences.lock().peers;
    ensure(peers.contains(&peer.handle), PeerAccessNotEnabled).map(|()| peers.retain(|&handle| handle != peer.handle))
}
