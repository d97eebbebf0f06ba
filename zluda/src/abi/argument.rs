//! From C arguments to the checked types that the functions in `api` take.

use crate::code::{Function, Library, LibraryKernel, Linker, Module};
use crate::graph::{Executable, Graph, Node, UserObject};
use crate::memory::{Array, MipmappedArray, Pool};
use crate::prelude::*;
use crate::work::{Event, Stream};
use std::ffi::CStr;

pub trait FromArgument<T>: Sized {
    /// # Safety
    /// A pointer is null, or is valid for the length of the call.
    unsafe fn convert(argument: T) -> Result<Self>;
}

macro_rules! conversions {
    ($($(for<$generic:ident>)? |$argument:ident: $from:ty| -> $to:ty $body:block)*) => {$(
        impl $(<$generic>)? FromArgument<$from> for $to {
            unsafe fn convert($argument: $from) -> Result<Self> $body
        }
    )*};
}

// SAFETY: each pointer is followed under the trait's contract.
conversions! {
    for<T> |value: T| -> T { Ok(value) }
    for<T> |pointer: *mut T| -> &mut T { unsafe { pointer.as_mut() }.ok_or(InvalidValue) }
    for<T> |pointer: *mut T| -> Option<&mut T> { Ok(unsafe { pointer.as_mut() }) }
    for<T> |pointer: *const T| -> &T { unsafe { pointer.as_ref() }.ok_or(InvalidValue) }
    for<T> |pointer: *const T| -> Option<&T> { Ok(unsafe { pointer.as_ref() }) }
    |text: *const c_char| -> &CStr { valid(!text.is_null()).map(|()| unsafe { CStr::from_ptr(text) }) }
    |ordinal: CUdevice| -> &'static Device { Device::get(ordinal) }
    |handle: CUstream| -> Arc<Stream> { Stream::resolve(handle) }
    |handle: CUfunction| -> Arc<Function> { Function::resolve(handle, current::context) }
}

macro_rules! found_by_handle {
    ($($handle:ty => $object:ty,)*) => {
        conversions! { $(|handle: $handle| -> Arc<$object> { <$object>::find(handle) })* }
    };
}

found_by_handle! {
    CUarray => Array,
    CUcontext => Context,
    CUgraph => Graph,
    CUgraphExec => Executable,
    CUgraphNode => Node,
    CUmemoryPool => Pool,
    CUmipmappedArray => MipmappedArray,
    CUuserObject => UserObject,
    CUevent => Event,
    CUkernel => LibraryKernel,
    CUlibrary => Library,
    CUlinkState => Linker,
    CUmodule => Module,
}

/// # Safety
/// `start` is null or has `count` items.
pub unsafe fn slice<'a, T>(start: *const T, count: usize) -> Result<&'a [T]> {
    // SAFETY: by this function's contract.
    check_array(start, count)
        .map(|()| if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, count) } })
}

/// # Safety
/// `start` is null or has room for `count` items.
pub unsafe fn slice_mut<'a, T>(start: *mut T, count: usize) -> Result<&'a mut [T]> {
    check_array(start, count)?;
    // SAFETY: by this function's contract.
    Ok(if count == 0 { &mut [] } else { unsafe { std::slice::from_raw_parts_mut(start, count) } })
}

fn check_array<T>(start: *const T, count: usize) -> Result {
    valid(count == 0 || !start.is_null() && std::alloc::Layout::array::<T>(count).is_ok())
}

/// Writes as much of `text` as fits, and a NUL. Gives the length written, without the NUL.
///
/// # Safety
/// `buffer` is null or has room for `size` bytes.
pub unsafe fn c_text(buffer: *mut c_char, size: usize, text: &str) -> Result<usize> {
    let length = text.len().min(size.checked_sub(1).ok_or(InvalidValue)?);
    // SAFETY: by this function's contract.
    let buffer = unsafe { slice_mut(buffer.cast(), length + 1) }?;
    buffer[..length].copy_from_slice(&text.as_bytes()[..length]);
    buffer[length] = 0;
    Ok(length)
}

/// Gives a result that the caller may not want.
pub fn optional<T>(place: Option<&mut T>, value: T) {
    if let Some(place) = place {
        *place = value;
    }
}
