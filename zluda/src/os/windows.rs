use std::ffi::CStr;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use windows_sys::Win32::Globalization::{CP_ACP, MultiByteToWideChar};
use windows_sys::Win32::System::Diagnostics::Debug::{RtlCaptureStackBackTrace, RtlPcToFileHeader};
use windows_sys::Win32::System::LibraryLoader::GetModuleFileNameW;
use windows_sys::Win32::System::Memory::{MEM_FREE, MEMORY_BASIC_INFORMATION, VirtualQuery};

pub const PAGE_BYTES: u64 = 4096;

/// C programs spell paths in the process's code page.
pub fn path(text: &CStr) -> PathBuf {
    let (bytes, mut wide) = (text.count_bytes() as i32, vec![0; text.count_bytes()]);
    // SAFETY: both lengths are those of the buffers.
    let length = unsafe { MultiByteToWideChar(CP_ACP, 0, text.as_ptr().cast(), bytes, wide.as_mut_ptr(), bytes) };
    String::from_utf16_lossy(&wide[..length as usize]).into()
}

/// A new thread starts with the default environment here.
pub fn reset_float_environment() {}

/// Whether the process has memory at `address`.
pub fn is_mapped(address: u64) -> bool {
    let mut found = MEMORY_BASIC_INFORMATION::default();
    // SAFETY: the size is that of the local.
    unsafe { VirtualQuery(address as _, &mut found, size_of_val(&found)) != 0 && found.State != MEM_FREE }
}

/// It inherits its parent's permissions, and those of a user's profile are private.
pub fn private_folder(folder: &Path) -> io::Result<()> {
    std::fs::create_dir_all(folder)
}

/// The program may have a C runtime of its own, whose buffer we cannot reach.
pub fn print(text: &[u8]) {
    let _ = io::stdout().write_all(text).and_then(|()| io::stdout().flush());
}

/// The executable or library of each of the nearest callers.
pub fn calling_files() -> Vec<PathBuf> {
    let mut frames = [std::ptr::null_mut(); 16];
    // SAFETY: the length is that of the array.
    let depth = unsafe { RtlCaptureStackBackTrace(0, frames.len() as u32, frames.as_mut_ptr(), std::ptr::null_mut()) };
    // SAFETY: any address may be looked up, and the length is that of the buffer.
    let file = |&address: &*mut std::ffi::c_void| unsafe {
        let (mut name, module) = ([0; 1024], RtlPcToFileHeader(address, &mut std::ptr::null_mut()));
        let length = (!module.is_null()).then(|| GetModuleFileNameW(module, name.as_mut_ptr(), name.len() as u32))?;
        Some(String::from_utf16_lossy(&name[..length as usize]).into())
    };
    frames[..depth.into()].iter().filter_map(file).collect()
}

/// Windows ends the other threads before it unloads libraries.
pub fn leave_later_libraries_loaded() {}

/// Windows has no `fork`.
pub fn watch_for_forks() {}

pub fn was_forked() -> bool {
    false
}
