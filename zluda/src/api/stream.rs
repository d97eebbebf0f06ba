//! Streams.

use super::STREAM_PRIORITIES;
use crate::abi::optional;
use crate::graph::capture;
use crate::prelude::*;
use crate::work::{Given, Stream, Work};

const ATTRIBUTES: [CUstreamAttrID; 5] = [
    CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW,
    CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY,
    CU_LAUNCH_ATTRIBUTE_PRIORITY,
    CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP,
    CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN,
];

fn clamp_priority(priority: i32) -> i32 {
    priority.clamp(*STREAM_PRIORITIES.start(), *STREAM_PRIORITIES.end())
}

pub fn cuStreamCreate(out: &mut CUstream, flags: u32) -> Result {
    cuStreamCreateWithPriority(out, flags, 0)
}

pub fn cuStreamCreateWithPriority(out: &mut CUstream, flags: u32, priority: i32) -> Result {
    let context = current::context()?;
    valid(flags <= CU_STREAM_NON_BLOCKING)?;
    *out = Stream::create(&context, flags, clamp_priority(priority))?.handle;
    Ok(())
}

pub fn cuStreamDestroy_v2(stream: CUstream) -> Result {
    let stream = Stream::unregister(stream)?;
    stream.destroy();
    stream.context.health.check()
}
pub use cuStreamDestroy_v2 as cuStreamDestroy;

pub fn cuStreamSynchronize(stream: Arc<Stream>) -> Result {
    capture::refuse_on(&stream).and(capture::refuse_unsafe_call())?;
    stream.synchronise()?;
    stream.context.health.results_are_complete()
}

pub fn cuStreamQuery(stream: Arc<Stream>) -> Result {
    capture::refuse_on(&stream).and(capture::refuse_unsafe_call())?;
    ensure(stream.is_idle(Patience::Poll)?, NotReady)?;
    stream.context.health.results_are_complete()
}

pub fn cuStreamGetPriority(stream: Arc<Stream>, priority: &mut i32) -> Result {
    *priority = stream.priority.load(Relaxed);
    Ok(())
}

pub fn cuStreamGetFlags(stream: Arc<Stream>, flags: &mut u32) -> Result {
    *flags = stream.flags;
    Ok(())
}

pub fn cuStreamGetId(stream: Arc<Stream>, id: &mut u64) -> Result {
    *id = stream.handle.0 as u64;
    Ok(())
}

pub fn cuStreamGetDevice(stream: Arc<Stream>, device: &mut CUdevice) -> Result {
    *device = stream.context.device.ordinal;
    Ok(())
}

pub fn cuStreamGetCtx(stream: Arc<Stream>, context: &mut CUcontext) -> Result {
    cuStreamGetCtx_v2(stream, Some(context), None)
}

pub fn cuStreamGetCtx_v2(
    stream: Arc<Stream>,
    context: Option<&mut CUcontext>,
    green: Option<&mut CUgreenCtx>,
) -> Result {
    optional(context, stream.context.handle);
    optional(green, CUgreenCtx::default());
    Ok(())
}

pub fn cuLaunchHostFunc(stream: Arc<Stream>, function: CUhostFn, data: *mut c_void) -> Result {
    stream.enqueue(Work::host(function, data)?)
}

pub fn cuLaunchHostFunc_v2(stream: Arc<Stream>, function: CUhostFn, data: *mut c_void, mode: u32) -> Result {
    valid(mode <= CU_HOST_TASK_SPINWAIT)?;
    cuLaunchHostFunc(stream, function, data)
}

pub fn cuStreamAddCallback(handle: CUstream, callback: CUstreamCallback, data: *mut c_void, flags: u32) -> Result {
    let (stream, callback, data) = (Stream::resolve(handle)?, callback.ok_or(InvalidValue)?, data as usize);
    valid(flags == 0)?;
    capture::refuse_on(&stream)?;
    // SAFETY: the application gave us the function to call with this argument.
    stream.call(move |status| unsafe { callback(handle, Error::code(status), data as _) })
}

pub fn cuStreamGetAttribute(stream: Arc<Stream>, id: CUstreamAttrID, out: &mut CUstreamAttrValue) -> Result {
    valid(ATTRIBUTES.contains(&id))?;
    let stored = stream.attributes.lock().get(&id).copied();
    *out = stored.unwrap_or_default().0;
    match id {
        CU_LAUNCH_ATTRIBUTE_PRIORITY => out.priority = stream.priority.load(Relaxed),
        CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY if stored.is_none() => out.syncPolicy = CU_SYNC_POLICY_AUTO,
        _ => {}
    }
    Ok(())
}

pub fn cuStreamSetAttribute(stream: Arc<Stream>, id: CUstreamAttrID, value: &CUstreamAttrValue) -> Result {
    valid(ATTRIBUTES.contains(&id))?;
    if id == CU_LAUNCH_ATTRIBUTE_PRIORITY {
        // SAFETY: the identifier says which member is in use.
        stream.priority.store(clamp_priority(unsafe { value.priority }), Relaxed);
    }
    stream.attributes.lock().insert(id, Given(*value));
    Ok(())
}

pub fn cuStreamCopyAttributes(to: Arc<Stream>, from: Arc<Stream>) -> Result {
    let attributes = from.attributes.lock().clone();
    *to.attributes.lock() = attributes;
    to.priority.store(from.priority.load(Relaxed), Relaxed);
    Ok(())
}
