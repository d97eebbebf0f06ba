//! Immediate command lists.

use crate::device::{limits, threads, ticks};
use crate::event::{Event, Signal};
use crate::executor::{Executor, Threads};
use crate::fault::Watch;
use crate::kernel::{Kernel, Launch};
use crate::opencl::cl;
use crate::queue::{Command, Queue};
use crate::{Result, destroy, into_handle, object, put, strict};
use level_zero_sys::*;
use parking_lot::Mutex;
use std::ptr::{null, null_mut};
use std::sync::Arc;

pub const MAX_PATTERN_BYTES: usize = 16;
/// An idle list moves up to this many bytes at once. Larger copies use all threads.
const INLINE_BYTES: usize = 1 << 20;

struct CommandList {
    queue: Arc<Queue>,
    in_order: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Whether a command has been appended since the last barrier.
    unordered: bool,
    /// Over the kernels since the last wait that found all well.
    watch: Option<Watch>,
}

/// The event that a command signals, and those that it waits for.
struct Order(ze_event_handle_t, u32, *mut ze_event_handle_t);

impl CommandList {
    /// Appends `command`, which touches the addresses and handles in `uses`, between its waits and its signal.
    unsafe fn append(
        &self,
        Order(signal, wait_count, waits): Order,
        uses: impl Iterator<Item = usize>,
        command: impl FnOnce(&mut State),
    ) -> Result {
        let waits =
            if wait_count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(waits, wait_count as usize) } };
        let uses = uses.chain(waits.iter().map(|event| event.0)).chain([signal.0, &raw const *self as usize]);
        let mut state = self.state.lock();
        strict::track(&self.queue, uses, || {
            for &event in waits {
                // As on a GPU with one hardware queue, a signal that comes later would never be reached.
                let signal = unsafe { object::<Event>(event) }.lock().clone();
                let Signal { after, watch } = signal.ok_or(ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT)?;
                state.watch = state.watch.or(watch);
                self.queue.push(Command::Wait(after));
            }
            command(&mut state);
            Ok(())
        })?;
        if signal.0 != 0 {
            let old = unsafe { object::<Event>(signal) }
                .lock()
                .replace(Signal { after: self.queue.end(), watch: state.watch });
            strict::require(old.is_none(), "an event was signalled again without a reset");
        }
        Ok(())
    }

    /// Like `append`, for a command that is not a barrier.
    unsafe fn append_work(
        &self,
        order: Order,
        uses: impl Iterator<Item = usize>,
        command: impl FnOnce(&mut State),
    ) -> Result {
        let command = |state: &mut State| {
            strict::require(self.in_order || !state.unordered, "two commands could run in either order");
            command(state);
            state.unordered = true;
        };
        unsafe { self.append(order, uses, command) }
    }

    /// Runs `task`, which moves `bytes`, after the earlier commands.
    fn run(&self, bytes: usize, task: impl FnOnce() + Send + 'static) {
        // The strict driver runs nothing early, so that callers who forget to wait find out.
        let at_once = bytes <= INLINE_BYTES && strict::gpu().is_none() && self.queue.is_idle();
        if at_once {
            return crate::sharing::in_place(task);
        }
        self.queue.push(Command::Task(Box::new(move || {
            task();
            Ok(())
        })));
    }
}

pub unsafe fn zeCommandListCreateImmediate(
    _: ze_context_handle_t,
    _: ze_device_handle_t,
    description: *const ze_command_queue_desc_t,
    out: *mut ze_command_list_handle_t,
) -> Result {
    let in_order = unsafe { (*description).flags } & ZE_COMMAND_QUEUE_FLAG_IN_ORDER != 0;
    if in_order && limits().api_version < ZE_API_VERSION_1_7 {
        return Err(ZE_RESULT_ERROR_INVALID_ENUMERATION);
    }
    let list = CommandList { queue: Arc::default(), in_order, state: Mutex::default() };
    unsafe { put(out, into_handle(list)) }
}

pub unsafe fn zeCommandListDestroy(list: ze_command_list_handle_t) -> Result {
    unsafe { destroy::<CommandList>(list) }
}

pub unsafe fn zeCommandListHostSynchronize(list: ze_command_list_handle_t, timeout: u64) -> Result {
    let list = unsafe { object::<CommandList>(list) };
    list.queue.end().wait(timeout)?;
    strict::after_wait();
    let mut state = list.state.lock();
    let is_idle = list.queue.is_idle();
    state.watch.map_or(Ok(()), Watch::check)?;
    state.watch.take_if(|_| is_idle);
    Ok(())
}

pub unsafe fn zeCommandListAppendBarrier(
    list: ze_command_list_handle_t,
    signal: ze_event_handle_t,
    wait_count: u32,
    waits: *mut ze_event_handle_t,
) -> Result {
    let barrier = |state: &mut State| state.unordered = false;
    unsafe { object::<CommandList>(list).append(Order(signal, wait_count, waits), [].into_iter(), barrier) }
}

pub unsafe fn zeCommandListAppendWaitOnEvents(
    list: ze_command_list_handle_t,
    count: u32,
    events: *mut ze_event_handle_t,
) -> Result {
    unsafe { object::<CommandList>(list).append(Order(Default::default(), count, events), [].into_iter(), |_| ()) }
}

pub unsafe fn zeCommandListAppendMemoryPrefetch(_: ze_command_list_handle_t, _: *const c_void, _: usize) -> Result {
    Ok(())
}

pub unsafe fn zeCommandListAppendMemoryCopy(
    list: ze_command_list_handle_t,
    to: *mut c_void,
    from: *const c_void,
    size: usize,
    signal: ze_event_handle_t,
    wait_count: u32,
    waits: *mut ze_event_handle_t,
) -> Result {
    let (list, to, from) = (unsafe { object::<CommandList>(list) }, to as usize, from as usize);
    let by_all_threads = move || {
        Executor::with(|executor| {
            executor.enqueue(Threads::All, |queue| unsafe {
                (cl().clEnqueueMemcpyINTEL)(queue, 0, to as _, from as _, size, 0, null(), null_mut())
            })
        })
    };
    let copy = |_: &mut State| match size <= INLINE_BYTES || to.abs_diff(from) < size {
        true => list.run(size, move || unsafe { (to as *mut u8).copy_from(from as _, size) }),
        false => list.queue.push(Command::Task(Box::new(by_all_threads))),
    };
    unsafe { list.append_work(Order(signal, wait_count, waits), [to, from].into_iter(), copy) }
}

pub unsafe fn zeCommandListAppendMemoryCopyRegion(
    list: ze_command_list_handle_t,
    to: *mut c_void,
    to_region: *const ze_copy_region_t,
    to_row: u32,
    to_slice: u32,
    from: *const c_void,
    from_region: *const ze_copy_region_t,
    from_row: u32,
    from_slice: u32,
    signal: ze_event_handle_t,
    wait_count: u32,
    waits: *mut ze_event_handle_t,
) -> Result {
    let rows = |start: usize, region: ze_copy_region_t, row: u32, slice: u32| {
        move |y: u32, z: u32| {
            let [x, y, z] = [region.originX, region.originY + y, region.originZ + z].map(|index| index as usize);
            start + x + y * row as usize + z * slice as usize
        }
    };
    let (list, to_region, region) = unsafe { (object::<CommandList>(list), *to_region, *from_region) };
    let (to, from) =
        (rows(to as usize, to_region, to_row, to_slice), rows(from as usize, region, from_row, from_slice));
    let (width, height, depth) = (region.width as usize, region.height, region.depth.max(1));
    let copy = move || {
        for (z, y) in (0..depth).flat_map(|z| (0..height).map(move |y| (z, y))) {
            unsafe { (to(y, z) as *mut u8).copy_from(from(y, z) as _, width) };
        }
    };
    let (order, bytes) = (Order(signal, wait_count, waits), width * height as usize * depth as usize);
    unsafe { list.append_work(order, [to(0, 0), from(0, 0)].into_iter(), |_| list.run(bytes, copy)) }
}

pub unsafe fn zeCommandListAppendMemoryFill(
    list: ze_command_list_handle_t,
    to: *mut c_void,
    pattern: *const c_void,
    pattern_size: usize,
    size: usize,
    signal: ze_event_handle_t,
    wait_count: u32,
    waits: *mut ze_event_handle_t,
) -> Result {
    let to = to as usize;
    if !pattern_size.is_power_of_two() || pattern_size > MAX_PATTERN_BYTES || !(to | size).is_multiple_of(pattern_size)
    {
        return Err(ZE_RESULT_ERROR_INVALID_SIZE);
    }
    let (list, pattern) =
        unsafe { (object::<CommandList>(list), std::slice::from_raw_parts(pattern.cast::<u8>(), pattern_size)) };
    let repeated: [u8; MAX_PATTERN_BYTES] = std::array::from_fn(|i| pattern[i % pattern_size]);
    let fill = move || {
        let bytes = unsafe { std::slice::from_raw_parts_mut(to as *mut u8, size) };
        if repeated == [repeated[0]; _] {
            return bytes.fill(repeated[0]);
        }
        let (whole, rest) = bytes.as_chunks_mut();
        whole.fill(repeated);
        rest.copy_from_slice(&repeated[..rest.len()]);
    };
    unsafe { list.append_work(Order(signal, wait_count, waits), [to].into_iter(), |_| list.run(size, fill)) }
}

pub unsafe fn zeCommandListAppendWriteGlobalTimestamp(
    list: ze_command_list_handle_t,
    to: *mut u64,
    signal: ze_event_handle_t,
    wait_count: u32,
    waits: *mut ze_event_handle_t,
) -> Result {
    let (list, to) = (unsafe { object::<CommandList>(list) }, to as usize);
    let write = move || unsafe { (to as *mut u64).write_volatile(ticks()) };
    unsafe { list.append_work(Order(signal, wait_count, waits), [to].into_iter(), |_| list.run(0, write)) }
}

pub unsafe fn zeCommandListAppendLaunchKernel(
    list: ze_command_list_handle_t,
    handle: ze_kernel_handle_t,
    groups: *const ze_group_count_t,
    signal: ze_event_handle_t,
    wait_count: u32,
    waits: *mut ze_event_handle_t,
) -> Result {
    let (list, kernel, groups) = unsafe { (object::<CommandList>(list), object::<Kernel>(handle), *groups) };
    strict::check_launch(kernel)?;
    let launch = |state: &mut State| {
        state.watch.get_or_insert_with(Watch::start);
        let groups = [groups.groupCountX, groups.groupCountY, groups.groupCountZ];
        list.queue.push(Command::Launch(Launch::new(kernel, groups)))
    };
    let uses = kernel.arguments.iter().filter_map(|argument| argument.bits).chain([handle.0]);
    unsafe { list.append_work(Order(signal, wait_count, waits), uses, launch) }
}

pub unsafe fn zeCommandListAppendLaunchCooperativeKernel(
    list: ze_command_list_handle_t,
    kernel: ze_kernel_handle_t,
    groups: *const ze_group_count_t,
    signal: ze_event_handle_t,
    wait_count: u32,
    waits: *mut ze_event_handle_t,
) -> Result {
    let ze_group_count_t { groupCountX: x, groupCountY: y, groupCountZ: z } = unsafe { *groups };
    if x.saturating_mul(y).saturating_mul(z) > threads()? {
        return Err(ZE_RESULT_ERROR_INVALID_ARGUMENT);
    }
    unsafe { zeCommandListAppendLaunchKernel(list, kernel, groups, signal, wait_count, waits) }
}
