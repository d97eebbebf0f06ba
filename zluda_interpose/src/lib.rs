//! Stands between a program and NVIDIA's compiler libraries, so that the cubins they make hold their PTX.
//!
//! Programs open those libraries by path and look their functions up by handle, which `LD_LIBRARY_PATH` and
//! `LD_PRELOAD` do not reach. So this is an auditor of the dynamic linker (`LD_AUDIT`, see rtld-audit(7)): it sees
//! each symbol as it is bound, in whichever copy of the library the program chose.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

mod line_info;

use std::ffi::{CStr, CString, OsStr, c_char};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;

const BIND_TO: u32 = 1;
const BIND_FROM: u32 = 2;

/// The start of `struct link_map`.
#[repr(C)]
struct LoadedObject {
    base: usize,
    path: *const c_char,
}

/// The start of `Elf64_Sym`. The linker gives auditors the symbol's address as its value.
#[repr(C)]
struct Symbol {
    name_and_kind: u64,
    address: usize,
}

/// # Safety
/// `text` ends in a NUL.
unsafe fn path<'a>(text: *const c_char) -> &'a Path {
    // SAFETY: by this function's contract.
    Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(text) }.to_bytes()))
}

#[unsafe(no_mangle)]
extern "C" fn la_version(offered: u32) -> u32 {
    offered.min(2)
}

/// Some programs ask only for `libnvrtc.so`, a link that NVIDIA's wheels leave out.
#[unsafe(no_mangle)]
unsafe extern "C" fn la_objsearch(candidate: *const c_char, _cookie: *mut usize, _origin: u32) -> *const c_char {
    // SAFETY: the linker passes a C string.
    let wanted = unsafe { path(candidate) };
    if !wanted.is_absolute() || !wanted.ends_with("libnvrtc.so") || wanted.exists() {
        return candidate;
    }
    let found = ["13", "12", "11.2"].map(|abi| wanted.with_added_extension(abi)).into_iter().find(|file| file.exists());
    let found = found.and_then(|file| CString::new(file.into_os_string().into_vec()).ok());
    // The linker does not say when it is done with the name.
    found.map_or(candidate, |file| file.into_raw())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn la_objopen(object: &LoadedObject, _namespace: isize, _cookie: *mut usize) -> u32 {
    // SAFETY: every object has a name, if only an empty one.
    let name = unsafe { path(object.path) }.file_name().unwrap_or_default().as_bytes();
    let is_compiler = name.starts_with(b"libnvrtc") || name.starts_with(b"libnvJitLink");
    if is_compiler { BIND_FROM | BIND_TO } else { BIND_FROM }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn la_symbind64(
    symbol: &Symbol,
    _index: u32,
    _user: *mut usize,
    _definer: *mut usize,
    _flags: *mut u32,
    name: *const c_char,
) -> usize {
    // SAFETY: the linker passes a C string.
    line_info::wrapper(unsafe { CStr::from_ptr(name) }.to_bytes(), symbol.address).unwrap_or(symbol.address)
}
