//! Catching the faults of kernels.

use crate::fault;
use windows_sys::Win32::Foundation::EXCEPTION_ACCESS_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::WriteFile;
use windows_sys::Win32::System::Console::{GetStdHandle, STD_ERROR_HANDLE};
use windows_sys::Win32::System::Diagnostics::Debug::*;
use windows_sys::Win32::System::Memory::{PAGE_EXECUTE_READWRITE, VirtualProtect};

/// The runtime leaves the application's handlers alone here.
pub fn keeping_signal_handlers<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// Faults that are not a kernel's still go to the application's handlers.
pub fn catch_memory_faults() {
    // SAFETY: the library is never unloaded.
    unsafe { AddVectoredExceptionHandler(1, Some(on_exception)) };
}

unsafe extern "system" fn on_exception(exception: *mut EXCEPTION_POINTERS) -> i32 {
    // SAFETY: the argument is the operating system's, and the registers are those of a thread that faulted.
    unsafe {
        let (record, registers) = (&*(*exception).ExceptionRecord, &mut *(*exception).ContextRecord);
        if record.ExceptionCode == EXCEPTION_ACCESS_VIOLATION
            && let Some(next) =
                fault::resumption(registers.Rip as _, registers.Rsp as _, record.ExceptionInformation[1])
        {
            registers.Rip = next as u64;
            return EXCEPTION_CONTINUE_EXECUTION;
        }
    }
    EXCEPTION_CONTINUE_SEARCH
}

pub fn is_in_a_library(code: usize) -> bool {
    // SAFETY: the address is only looked up.
    !unsafe { RtlPcToFileHeader(code as _, &mut std::ptr::null_mut()) }.is_null()
}

/// Writes to standard error from an exception handler.
pub fn write_error(bytes: &[u8]) {
    // SAFETY: the length is that of the bytes.
    unsafe {
        WriteFile(GetStdHandle(STD_ERROR_HANDLE), bytes.as_ptr(), bytes.len() as u32, &mut 0, std::ptr::null_mut())
    };
}

/// Changes one byte of generated code, if the system allows that.
///
/// # Safety
/// The code is right with either byte.
pub unsafe fn patch_code(address: usize, byte: u8) {
    let mut before = 0;
    // SAFETY: the page stays runnable throughout, for the threads that are in it.
    unsafe {
        if VirtualProtect(address as _, 1, PAGE_EXECUTE_READWRITE, &mut before) != 0 {
            (address as *mut u8).write_volatile(byte);
            VirtualProtect(address as _, 1, before, &mut 0);
        }
    }
}
