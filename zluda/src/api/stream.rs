//! Streams.

use super::STREAM_PRIORITIES;
use crate::abi::optional;
use crate::prelude::*;
use crate::work::{HostFunction, Stream, Work};

pub fn cuStreamCreate(out: &mut CUstream, flags: u32) -> Result {
    cuStreamCreateWithPriority(out, flags, 0)
}

pub fn cuStreamCreateWithPriority(out: &mut CUstream, flags: u32, priority: i32) -> Result {
    let context = current::context()?;
    valid(flags <= CU_STREAM_NON_BLOCKING)?;
    *out =
        Stream::create(&context, flags, priority.clamp(*STREAM_PRIORITIES.start(), *STREAM_PRIORITIES.end()))?.handle;
    Ok(())
}

pub fn cuStreamDestroy_v2(stream: CUstream) -> Result {
    Stream::unregister(stream).map(|stream| stream.destroy())
}
pub use cuStreamDestroy_v2 as cuStreamDestroy;

pub fn cuStreamSynchronize(stream: Arc<Stream>) -> Result {
    stream.synchronise()
}

pub fn cuStreamQuery(stream: Arc<Stream>) -> Result {
    ensure(stream.is_idle(Patience::Poll)?, NotReady)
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
    stream.enqueue(Work::Host(HostFunction { function: function.ok_or(InvalidValue)?, data: data as usize }))
}

pub fn cuLaunchHostFunc_v2(stream: Arc<Stream>, function: CUhostFn, data: *mut c_void, mode: u32) -> Result {
    valid(mode <= CU_HOST_TASK_SPINWAIT)?;
    cuLaunchHostFunc(stream, function, data)
}

pub fn cuStreamAddCallback(handle: CUstream, callback: CUstreamCallback, data: *mut c_void, flags: u32) -> Result {
    let (stream, callback, data) = (Stream::resolve(handle)?, callback.ok_or(InvalidValue)?, data as usize);
    valid(flags == 0)?;
    // SAFETY: the application gave us the function to call with this argument.
    stream.call(move |status| unsafe { callback(handle, Error::code(status), data as _) })
}
