//! What works before `cuInit`, and `cuInit` itself.

use crate::abi::{self, optional};
use crate::driver;
use crate::error::DESCRIPTIONS;
use crate::prelude::*;
use std::collections::BTreeMap;
use std::ffi::{CStr, CString};

pub fn cuInit(flags: u32) -> Result {
    valid(flags == 0)?;
    driver::initialise()
}

pub fn cuDriverGetVersion(version: &mut i32) -> Result {
    *version = driver::VERSION;
    Ok(())
}

/// Gives a text that lasts for good, or null.
fn lasting(out: &mut *const c_char, text: Option<String>) -> Result {
    static TEXTS: Mutex<BTreeMap<String, CString>> = Mutex::new(BTreeMap::new());
    *out = std::ptr::null();
    let c_text = |text: &String| CString::new(&**text).unwrap_or_default();
    *out = TEXTS.lock().entry(text.ok_or(InvalidValue)?).or_insert_with_key(c_text).as_ptr();
    Ok(())
}

pub fn cuGetErrorName(error: CUresult, out: &mut *const c_char) -> Result {
    lasting(out, error.name().map(String::from))
}

pub fn cuGetErrorString(error: CUresult, out: &mut *const c_char) -> Result {
    let described = DESCRIPTIONS.iter().find(|(code, _)| *code == error).map(|(_, text)| text.to_string());
    let from_name = |name: &str| name.trim_start_matches("CUDA_ERROR_").replace('_', " ").to_lowercase();
    lasting(out, described.or_else(|| error.name().map(from_name)))
}

pub fn cuGetProcAddress(name: &CStr, out: &mut *mut c_void, version: i32, flags: u64) -> Result {
    cuGetProcAddress_v2(name, out, version, flags, None)?;
    ensure(!out.is_null(), NotFound)
}

pub fn cuGetProcAddress_v2(
    name: &CStr,
    out: &mut *mut c_void,
    version: i32,
    flags: u64,
    status: Option<&mut CUdriverProcAddressQueryResult>,
) -> Result {
    *out = std::ptr::null_mut();
    let per_thread = u64::from(CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    valid(version <= driver::VERSION && flags <= per_thread)?;
    let found = find_entry_point(&name.to_string_lossy(), version, flags == per_thread);
    found.iter().for_each(|&index| *out = abi::address_of(index));
    optional(status, found.err().unwrap_or(CU_GET_PROC_ADDRESS_SUCCESS));
    Ok(())
}

pub fn cuGetExportTable(out: &mut *const c_void, id: &CUuuid) -> Result {
    *out = std::ptr::null();
    *out = abi::export_table(id.bytes.map(|byte| byte as u8))?;
    Ok(())
}

/// No profiler can be attached, and without one these do nothing.
pub fn cuProfilerStart() -> Result {
    current::any_context().map(drop)
}
pub use cuProfilerStart as cuProfilerStop;
