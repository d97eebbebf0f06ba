//! A Level Zero driver for machines with no Intel GPU, over Intel's OpenCL CPU runtime.
//!
//! It has the functions that `level_zero-sys` lists, and can be opened directly or by the Level Zero loader. Like
//! other drivers it trusts its caller: handles are pointers to boxes, and every function is unsafe for the reasons
//! that the specification gives. Each `unsafe` block that has no comment of its own relies on that alone.
#![allow(non_snake_case, clippy::too_many_arguments)]

mod command_list;
mod device;
mod event;
mod executor;
mod exit;
mod exports;
mod fault;
mod heap;
mod kernel;
mod memory;
mod module;
mod opencl;
mod os;
mod pace;
mod queue;
mod sharing;
mod spirv;
mod strict;
mod workers;

use level_zero_sys::ze_result_t;

type Result<T = ()> = std::result::Result<T, ze_result_t>;

fn into_handle<T, H: From<usize>>(object: T) -> H {
    (Box::into_raw(Box::new(object)) as usize).into()
}

/// # Safety
/// `handle` came from [`into_handle`] for a `T`, and is not destroyed while the result is in use.
unsafe fn object<'a, T>(handle: impl Into<usize>) -> &'a T {
    unsafe { &*(handle.into() as *const T) }
}

/// # Safety
/// `handle` came from [`into_handle`] for a `T`, and is not used again.
unsafe fn destroy<T>(handle: impl Into<usize>) -> Result {
    let address = handle.into();
    strict::check_unused(address..address + 1, std::any::type_name::<T>());
    drop(unsafe { Box::from_raw(address as *mut T) });
    Ok(())
}

/// # Safety
/// `place` is writable.
unsafe fn put<T>(place: *mut T, value: T) -> Result {
    unsafe { place.write(value) };
    Ok(())
}

/// Answers a request for a list: its length if `*count` is zero or there is no array, else as much as fits.
///
/// # Safety
/// `array` is null or has room for `*count` items.
unsafe fn put_list<N: TryFrom<usize> + TryInto<usize> + Copy, T: Copy>(
    count: *mut N,
    array: *mut T,
    items: &[T],
) -> Result {
    unsafe {
        let room = if array.is_null() { 0 } else { (*count).try_into().unwrap_or(0).min(items.len()) };
        if room > 0 {
            array.copy_from(items.as_ptr(), room);
        }
        let length = N::try_from(if room > 0 { room } else { items.len() });
        put(count, length.map_err(|_| level_zero_sys::ZE_RESULT_ERROR_INVALID_SIZE)?)
    }
}
