//! The application's view of the log.

use crate::abi::{c_text, optional};
use crate::logging::{Listener, since};
use crate::prelude::*;
use std::ffi::CStr;

pub fn cuLogsRegisterCallback(
    callback: CUlogsCallback,
    data: *mut c_void,
    out: Option<&mut CUlogsCallbackHandle>,
) -> Result {
    optional(
        out,
        Listener { handle: unique(), callback: callback.ok_or(InvalidValue)?, data: data as usize }.register().handle,
    );
    Ok(())
}

pub fn cuLogsUnregisterCallback(callback: CUlogsCallbackHandle) -> Result {
    Listener::unregister(callback).map(drop)
}

pub fn cuLogsCurrent(place: &mut CUlogIterator, flags: u32) -> Result {
    valid(flags == 0).map(|()| drop(since(place)))
}

pub fn cuLogsDumpToFile(place: Option<&mut CUlogIterator>, path: &CStr, flags: u32) -> Result {
    valid(flags == 0)?;
    std::fs::write(crate::os::path(path), since(place.unwrap_or(&mut 0)).concat()).map_err(|_| OperatingSystem)
}

pub unsafe fn cuLogsDumpToMemory(
    place: Option<&mut CUlogIterator>,
    buffer: *mut c_char,
    size: &mut usize,
    flags: u32,
) -> Result {
    valid(flags == 0)?;
    let lines = since(place.unwrap_or(&mut 0));
    let newest_that_fit = (0..=lines.len()).map(|first| lines[first..].concat()).find(|text| text.len() < *size);
    *size = unsafe { c_text(buffer, *size, &newest_that_fit.unwrap_or_default()) }?;
    valid(*size > 0 || lines.is_empty())
}
