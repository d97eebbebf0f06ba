//! An immediate command list that runs its commands in order.

use crate::sys::*;
use crate::{Context, Device, Event, Kernel, Patience, Result, log_failure};
use std::ptr::null_mut;
use std::sync::Arc;

const NO_EVENT: ze_event_handle_t = ze_event_handle_t(0);

/// One side of a copy of rows and slices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strided {
    pub address: u64,
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

/// Every `unsafe` method has the same contract: no other thread is appending to the list, and the memory, kernel or
/// event that the command names stays alive and is left alone until the command has ended.
pub struct CommandList {
    context: Arc<Context>,
    handle: ze_command_list_handle_t,
    /// Whether the driver keeps the order. Otherwise a barrier follows each command.
    in_order: bool,
}

#[allow(clippy::missing_safety_doc)]
impl CommandList {
    pub fn new(context: &Arc<Context>, device: &Device, urgent: bool) -> Result<Self> {
        let in_order = context.driver.api_version >= 7;
        let description = tagged!(ze_command_queue_desc_t, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
            ordinal: device.properties.compute_queue_group,
            flags: if in_order { ZE_COMMAND_QUEUE_FLAG_IN_ORDER } else { 0 },
            mode: ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
            priority: if urgent { ZE_COMMAND_QUEUE_PRIORITY_PRIORITY_HIGH } else { ZE_COMMAND_QUEUE_PRIORITY_NORMAL });
        // SAFETY: the handles are live.
        let handle =
            unsafe { get!(context.api, zeCommandListCreateImmediate(context.handle, device.handle, &description)) }?;
        Ok(Self { context: context.clone(), handle, in_order })
    }

    /// Whether all commands have ended. `None` from drivers that can only tell by an event.
    pub fn is_idle(&self, patience: Patience) -> Option<Result<bool>> {
        // SAFETY: any number of threads may wait.
        let synchronize =
            |timeout| unsafe { call!(self.context.api, zeCommandListHostSynchronize(self.handle, timeout)) };
        self.in_order.then(|| patience.ended(synchronize))
    }

    unsafe fn barrier(&self, signal: ze_event_handle_t) -> Result {
        // SAFETY: by the type's contract.
        unsafe { call!(self.context.api, zeCommandListAppendBarrier(self.handle, signal, 0, null_mut())) }
    }

    /// Makes later commands wait for the one that was just appended.
    unsafe fn in_sequence(&self, appended: Result) -> Result {
        // SAFETY: by the type's contract.
        appended.and_then(|()| if self.in_order { Ok(()) } else { unsafe { self.barrier(NO_EVENT) } })
    }

    pub unsafe fn copy(&self, to: u64, from: u64, size: usize) -> Result {
        let (api, list) = (self.context.api, self.handle);
        // SAFETY: by the type's contract.
        unsafe {
            self.in_sequence(call!(
                api,
                zeCommandListAppendMemoryCopy(list, to as _, from as _, size, NO_EVENT, 0, null_mut())
            ))
        }
    }

    /// Copies `extent`, which is bytes in a row, rows and slices.
    pub unsafe fn copy_strided(&self, to: Strided, from: Strided, [width, height, depth]: [usize; 3]) -> Result {
        let (api, list) = (self.context.api, self.handle);
        // Level Zero's regions have 32-bit sizes and offsets, so larger ones go in pieces.
        let fits = |span: usize| u32::try_from(span).is_ok();
        let (row_pitch, slice_pitch) = (to.row_pitch.max(from.row_pitch), to.slice_pitch.max(from.slice_pitch));
        let at = |side: Strided, y: usize, z: usize| Strided {
            address: side.address + (y * side.row_pitch + z * side.slice_pitch) as u64,
            ..side
        };
        // SAFETY: by the type's contract; the pieces lie within the whole.
        unsafe {
            if height == 1 && depth == 1 {
                return self.copy(to.address, from.address, width);
            } else if depth > 1 && !fits(slice_pitch.saturating_mul(depth)) {
                return (0..depth)
                    .try_for_each(|z| self.copy_strided(at(to, 0, z), at(from, 0, z), [width, height, 1]));
            } else if depth == 1 && !fits(row_pitch.saturating_mul(height)) {
                let half = height / 2;
                self.copy_strided(to, from, [width, half, 1])?;
                return self.copy_strided(at(to, half, 0), at(from, half, 0), [width, height - half, 1]);
            }
            let region = ze_copy_region_t {
                width: width as u32,
                height: height as u32,
                depth: depth as u32,
                ..Default::default()
            };
            let [(to_row, to_slice), (from_row, from_slice)] = [to, from].map(|side| {
                (side.row_pitch as u32, if depth > 1 { side.slice_pitch } else { side.row_pitch * height } as u32)
            });
            let (to, from) = (to.address as _, from.address as _);
            self.in_sequence(call!(
                api,
                zeCommandListAppendMemoryCopyRegion(
                    list,
                    to,
                    &region,
                    to_row,
                    to_slice,
                    from,
                    &region,
                    from_row,
                    from_slice,
                    NO_EVENT,
                    0,
                    null_mut()
                )
            ))
        }
    }

    /// Repeats `pattern`, whose length is 1, 2 or 4 and divides both `to` and `size`.
    pub unsafe fn fill(&self, to: u64, pattern: &[u8], size: usize) -> Result {
        let (api, list, start) = (self.context.api, self.handle, pattern.as_ptr().cast());
        // SAFETY: by the type's contract; the driver copies the pattern.
        unsafe {
            self.in_sequence(call!(
                api,
                zeCommandListAppendMemoryFill(list, to as _, start, pattern.len(), size, NO_EVENT, 0, null_mut())
            ))
        }
    }

    /// Moves shared memory to the device.
    pub unsafe fn prefetch(&self, address: u64, size: usize) -> Result {
        // SAFETY: by the type's contract.
        unsafe {
            self.in_sequence(call!(
                self.context.api,
                zeCommandListAppendMemoryPrefetch(self.handle, address as _, size)
            ))
        }
    }

    pub unsafe fn launch(&self, kernel: &mut Kernel, [x, y, z]: [u32; 3], cooperative: bool) -> Result {
        let (api, list, kernel) = (self.context.api, self.handle, kernel.handle);
        let groups = ze_group_count_t { groupCountX: x, groupCountY: y, groupCountZ: z };
        // SAFETY: by the type's contract.
        unsafe {
            self.in_sequence(match cooperative {
                true => call!(
                    api,
                    zeCommandListAppendLaunchCooperativeKernel(list, kernel, &groups, NO_EVENT, 0, null_mut())
                ),
                false => call!(api, zeCommandListAppendLaunchKernel(list, kernel, &groups, NO_EVENT, 0, null_mut())),
            })
        }
    }

    /// Signals `event` once earlier commands have ended, with the time if `timed`.
    pub unsafe fn signal(&self, event: &Event, timed: bool) -> Result {
        let (api, list, slot) = (self.context.api, self.handle, event.timestamp as *mut u64);
        // SAFETY: by the type's contract.
        unsafe {
            if !timed {
                return self.barrier(event.handle);
            }
            self.in_sequence(call!(
                api,
                zeCommandListAppendWriteGlobalTimestamp(list, slot, event.handle, 0, null_mut())
            ))
        }
    }

    /// The signal must have been appended already: a device with one hardware queue would never get to it.
    pub unsafe fn wait(&self, event: &Event) -> Result {
        let mut handle = event.handle;
        // SAFETY: by the type's contract.
        unsafe {
            self.in_sequence(call!(self.context.api, zeCommandListAppendWaitOnEvents(self.handle, 1, &mut handle)))
        }
    }
}

impl Drop for CommandList {
    fn drop(&mut self) {
        // SAFETY: whoever appended work saw it end before letting go of what it named.
        log_failure(unsafe { call!(self.context.api, zeCommandListDestroy(self.handle)) });
    }
}
