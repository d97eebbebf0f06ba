//! What the recorder needs from the operating system.

use crate::recorder::Recorder;

/// Copies from an address in this process that may not be readable.
#[cfg(unix)]
pub fn try_read(address: usize, bytes: &mut [u8]) -> bool {
    let to = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: bytes.len() };
    let from = libc::iovec { iov_base: address as _, ..to };
    // SAFETY: the destination is the slice, and the kernel checks the source.
    address != 0 && unsafe { libc::process_vm_readv(libc::getpid(), &to, 1, &from, 1, 0) } == bytes.len() as isize
}

#[cfg(windows)]
pub fn try_read(address: usize, bytes: &mut [u8]) -> bool {
    use windows_sys::Win32::System::{Diagnostics::Debug::ReadProcessMemory, Threading::GetCurrentProcess};
    let (to, no_count) = (bytes.as_mut_ptr().cast(), std::ptr::null_mut());
    // SAFETY: the destination is the slice, and the kernel checks the source.
    address != 0 && unsafe { ReadProcessMemory(GetCurrentProcess(), address as _, to, bytes.len(), no_count) } != 0
}

/// ELF destructors run after the exit handlers in which cudart makes its last calls.
#[cfg(unix)]
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_EXIT: extern "C" fn() = {
    extern "C" fn close() {
        Recorder::close();
    }
    close
};

#[cfg(windows)]
#[unsafe(no_mangle)]
extern "system" fn DllMain(_: usize, reason: u32, _: usize) -> i32 {
    const PROCESS_DETACH: u32 = 0;
    if reason == PROCESS_DETACH {
        Recorder::close();
    }
    1
}
