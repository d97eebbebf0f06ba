//! Events. A pool holds nothing, since each event is its own allocation.

use crate::fault::Watch;
use crate::queue::Completion;
use crate::{Result, destroy, into_handle, object, put, strict};
use level_zero_sys::*;
use parking_lot::Mutex;

/// `None` until a signal has been appended.
pub type Event = Mutex<Option<Signal>>;

#[derive(Clone)]
pub struct Signal {
    pub after: Completion,
    /// Over the kernels that came before it.
    pub watch: Option<Watch>,
}

pub unsafe fn zeEventPoolCreate(
    _: ze_context_handle_t,
    _: *const ze_event_pool_desc_t,
    _: u32,
    _: *mut ze_device_handle_t,
    out: *mut ze_event_pool_handle_t,
) -> Result {
    unsafe { put(out, into_handle(0_u8)) }
}

pub unsafe fn zeEventPoolDestroy(pool: ze_event_pool_handle_t) -> Result {
    unsafe { destroy::<u8>(pool) }
}

pub unsafe fn zeEventCreate(
    _: ze_event_pool_handle_t,
    _: *const ze_event_desc_t,
    out: *mut ze_event_handle_t,
) -> Result {
    unsafe { put(out, into_handle(Event::default())) }
}

pub unsafe fn zeEventDestroy(event: ze_event_handle_t) -> Result {
    unsafe { destroy::<Event>(event) }
}

pub unsafe fn zeEventHostSynchronize(event: ze_event_handle_t, timeout: u64) -> Result {
    let start = std::time::Instant::now();
    let signal = loop {
        let signal = unsafe { object::<Event>(event) }.lock().clone();
        match signal {
            Some(signal) => break signal,
            None if start.elapsed().as_nanos() >= timeout.into() => return Err(ZE_RESULT_NOT_READY),
            None => std::thread::yield_now(),
        }
    };
    signal.after.wait(timeout)?;
    strict::after_wait();
    signal.watch.map_or(Ok(()), Watch::check)
}

pub unsafe fn zeEventHostReset(event: ze_event_handle_t) -> Result {
    strict::check_unused(event.0..event.0 + 1, "an event");
    *unsafe { object::<Event>(event) }.lock() = None;
    Ok(())
}
