//! Starts a program with a library already loaded. cudart looks for `nvcuda.dll` only in System32, but Windows gives it
//! one of that name that the process has.

use std::io::{Error, Result};
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::ptr::{null, null_mut};

use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::Win32::System::Diagnostics::Debug::WriteProcessMemory;
use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleW, GetProcAddress};
use windows_sys::Win32::System::Memory::{MEM_COMMIT, MEM_RESERVE, PAGE_READWRITE, VirtualAllocEx};
use windows_sys::Win32::System::Threading::*;
use windows_sys::{s, w};

#[link(name = "ntdll")]
unsafe extern "system" {
    /// The standard library does not give out the handle of a child's thread.
    fn NtResumeProcess(process: HANDLE) -> i32;
}

pub fn run_with_library(command: &mut Command, library: &Path) -> Result<ExitStatus> {
    /// The console tells the program of Ctrl-C too, and it decides what follows.
    extern "system" fn ignore(_: u32) -> i32 {
        1
    }
    let mut child = command.creation_flags(CREATE_SUSPENDED).spawn()?;
    // SAFETY: the handle is that of a suspended process of ours.
    let started = unsafe {
        SetConsoleCtrlHandler(Some(ignore), 1);
        load(child.as_raw_handle(), library).and_then(|()| succeeded(NtResumeProcess(child.as_raw_handle()) >= 0))
    };
    started.inspect_err(|_| _ = child.kill())?;
    child.wait()
}

fn succeeded(success: bool) -> Result<()> {
    if success { Ok(()) } else { Err(Error::last_os_error()) }
}

/// # Safety
/// `process` is a live handle.
unsafe fn load(process: HANDLE, library: &Path) -> Result<()> {
    let path: Vec<u16> = library.as_os_str().encode_wide().chain([0]).collect();
    let (size, mut module) = (size_of_val(&*path), 0);
    // SAFETY: kernel32 has the same address in every 64-bit process, and LoadLibraryW the form of a thread's routine.
    unsafe {
        let argument = VirtualAllocEx(process, null(), size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
        succeeded(
            !argument.is_null() && WriteProcessMemory(process, argument, path.as_ptr().cast(), size, null_mut()) != 0,
        )?;
        let routine = GetProcAddress(GetModuleHandleW(w!("kernel32.dll")), s!("LoadLibraryW"));
        let routine =
            std::mem::transmute::<Option<unsafe extern "system" fn() -> isize>, LPTHREAD_START_ROUTINE>(routine);
        let thread = CreateRemoteThread(process, null(), 0, routine, argument, 0, null_mut());
        let thread =
            OwnedHandle::try_from(HandleOrNull::from_raw_handle(thread)).map_err(|_| Error::last_os_error())?;
        WaitForSingleObject(thread.as_raw_handle(), INFINITE);
        succeeded(GetExitCodeThread(thread.as_raw_handle(), &mut module) != 0)?;
    }
    // The code is the low half of the library's address, or the status with which the process failed to start.
    if module == 0 { Err(Error::other(format!("it could not load {}", library.display()))) } else { Ok(()) }
}
