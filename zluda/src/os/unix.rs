use std::ffi::{CStr, OsStr};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

pub const PAGE_BYTES: u64 = 4096;

pub fn path(text: &CStr) -> PathBuf {
    OsStr::from_bytes(text.to_bytes()).into()
}

pub fn reset_float_environment() {
    unsafe extern "C" {
        fn fesetenv(environment: isize) -> i32;
    }
    // SAFETY: -1 is `FE_DFL_ENV`.
    unsafe { fesetenv(-1) };
}

/// Whether the process has memory at `address`.
pub fn is_mapped(address: u64) -> bool {
    // SAFETY: an asynchronous `msync` does nothing but check its range.
    unsafe { libc::msync((address & !(PAGE_BYTES - 1)) as _, 1, libc::MS_ASYNC) == 0 }
}

/// Makes a folder if need be, and fails if another user could put files in it.
pub fn private_folder(folder: &Path) -> io::Result<()> {
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let found = folder.metadata()?;
    // SAFETY: it has no preconditions.
    let private = found.uid() == unsafe { libc::geteuid() } && found.mode() & 0o022 == 0;
    if private { Ok(()) } else { Err(io::Error::other("other users can write to it")) }
}

/// Writes through C's `stdout`, so that the text keeps its place among what the program prints.
pub fn print(text: &[u8]) {
    unsafe extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: the length is that of the text.
    unsafe {
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
        libc::fflush(stdout);
    }
}

/// The executable or library of each of the nearest callers.
pub fn calling_files() -> Vec<PathBuf> {
    let mut frames = [std::ptr::null_mut(); 16];
    // SAFETY: the length is that of the array.
    let depth = unsafe { libc::backtrace(frames.as_mut_ptr(), frames.len() as i32) };
    // SAFETY: `dladdr` takes any address, and a file that is on the stack stays loaded.
    let file = |&address: &*mut libc::c_void| unsafe {
        let mut found = std::mem::zeroed();
        (libc::dladdr(address, &mut found) != 0).then(|| path(CStr::from_ptr(found.dli_fname)))
    };
    frames[..depth as usize].iter().filter_map(file).collect()
}

/// To be called during `exit`: the process then ends before the libraries that were loaded after ours are unloaded.
pub fn leave_later_libraries_loaded() {
    static STATUS: std::sync::OnceLock<i32> = std::sync::OnceLock::new();
    unsafe extern "C" {
        safe fn on_exit(handler: extern "C" fn(i32, usize), argument: usize) -> i32;
    }
    extern "C" fn note(status: i32, _: usize) {
        STATUS.get_or_init(|| status);
    }
    extern "C" fn leave() {
        if let Some(&status) = STATUS.get() {
            // SAFETY: null means all streams.
            unsafe {
                libc::fflush(std::ptr::null_mut());
                libc::_exit(status)
            }
        }
    }
    #[used]
    #[unsafe(link_section = ".fini_array")]
    static ON_UNLOAD: extern "C" fn() = leave;
    on_exit(note, 0);
}

static FORKED: AtomicBool = AtomicBool::new(false);

pub fn watch_for_forks() {
    extern "C" fn in_child() {
        FORKED.store(true, Ordering::Relaxed);
    }
    // SAFETY: the handler only sets a flag, and this library is never unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
}

/// Whether this process is a copy of one that called [`watch_for_forks`].
pub fn was_forked() -> bool {
    FORKED.load(Ordering::Relaxed)
}
