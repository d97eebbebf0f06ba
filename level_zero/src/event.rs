//! Events that the host can see, each with room for a timestamp.

use crate::sys::*;
use crate::{Context, Device, Memory, MemoryKind, Patience, Result, log_failure};
use std::sync::Arc;

pub struct EventPool {
    context: Arc<Context>,
    handle: ze_event_pool_handle_t,
    timestamps: Memory,
}

impl EventPool {
    /// Makes `count` unsignalled events, for which every device of the context can wait.
    pub fn events(context: &Arc<Context>, device: &Device, count: u32) -> Result<Vec<Event>> {
        let timestamps = Memory::new(context, device, MemoryKind::Host, count as usize * size_of::<u64>(), 64)?;
        let description = tagged!(ze_event_pool_desc_t, ZE_STRUCTURE_TYPE_EVENT_POOL_DESC,
            flags: ZE_EVENT_POOL_FLAG_HOST_VISIBLE, count: count);
        // SAFETY: the context is live, and no list of devices means all of them.
        let handle =
            unsafe { get!(context.api, zeEventPoolCreate(context.handle, &description, 0, std::ptr::null_mut())) }?;
        let pool = Arc::new(Self { context: context.clone(), handle, timestamps });
        let event = |index| {
            let description = tagged!(ze_event_desc_t, ZE_STRUCTURE_TYPE_EVENT_DESC,
                index: index, signal: ZE_EVENT_SCOPE_FLAG_HOST, wait: ZE_EVENT_SCOPE_FLAG_HOST);
            // SAFETY: each index is used once.
            let handle = unsafe { get!(context.api, zeEventCreate(pool.handle, &description)) }?;
            let timestamp = pool.timestamps.address() + u64::from(index) * size_of::<u64>() as u64;
            Ok(Event { pool: pool.clone(), handle, timestamp })
        };
        (0..count).map(event).collect()
    }
}

impl Drop for EventPool {
    fn drop(&mut self) {
        // SAFETY: its events hold references to it, so none is left.
        log_failure(unsafe { call!(self.context.api, zeEventPoolDestroy(self.handle)) });
    }
}

pub struct Event {
    pool: Arc<EventPool>,
    pub(crate) handle: ze_event_handle_t,
    pub(crate) timestamp: u64,
}

impl Event {
    pub fn is_signalled(&self, patience: Patience) -> Result<bool> {
        // SAFETY: the event is live, and any number of threads may wait.
        patience.ended(|timeout| unsafe { call!(self.pool.context.api, zeEventHostSynchronize(self.handle, timeout)) })
    }

    pub fn reset(&mut self) -> Result {
        // SAFETY: whoever appended work on this event promised to leave it alone until the work ended.
        unsafe { call!(self.pool.context.api, zeEventHostReset(self.handle)) }
    }

    /// The device's clock when a timed signal happened. Bits above `timestamp_bits` mean nothing.
    pub fn ticks(&self) -> u64 {
        // SAFETY: the slot is aligned host memory of the pool.
        unsafe { (self.timestamp as *const u64).read_volatile() }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: as for `reset`.
        log_failure(unsafe { call!(self.pool.context.api, zeEventDestroy(self.handle)) });
    }
}
