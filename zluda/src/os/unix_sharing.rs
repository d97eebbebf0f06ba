//! Memory and file descriptors that pass between processes.

use super::PAGE_BYTES;
use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd};
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// A file of all the pages that this process shares. It is sparse, and pages are never reused.
static PAGES: OnceLock<Option<File>> = OnceLock::new();
const MAX_PAGES: u64 = 1 << 36;

fn owned(descriptor: i32) -> io::Result<File> {
    // SAFETY: callers pass a descriptor that was just made.
    if descriptor < 0 { Err(io::Error::last_os_error()) } else { Ok(unsafe { File::from_raw_fd(descriptor) }) }
}

fn memory_file(size: u64) -> io::Result<File> {
    // SAFETY: the name ends in NUL.
    let file = owned(unsafe { libc::memfd_create(c"zluda".as_ptr(), libc::MFD_CLOEXEC) })?;
    file.set_len(size).map(|()| file)
}

fn copy_of(descriptor: i32) -> io::Result<File> {
    // SAFETY: any number may be tried.
    owned(unsafe { libc::fcntl(descriptor, libc::F_DUPFD_CLOEXEC, 0) })
}

/// A descriptor for the application to close.
pub fn duplicate(descriptor: i32) -> io::Result<i32> {
    copy_of(descriptor).map(File::into_raw_fd)
}

/// Runs `work` with a copy of another process's descriptor. It takes the permission to trace that process.
pub fn with_descriptor_of<T>(process: u32, descriptor: i32, work: impl FnOnce(i32) -> T) -> io::Result<T> {
    // SAFETY: any numbers may be tried.
    let copy = unsafe {
        let process = owned(libc::syscall(libc::SYS_pidfd_open, process, 0) as i32)?;
        owned(libc::syscall(libc::SYS_pidfd_getfd, process.as_raw_fd(), descriptor, 0) as i32)?
    };
    Ok(work(copy.as_raw_fd()))
}

pub fn size_behind(descriptor: i32) -> io::Result<u64> {
    copy_of(descriptor)?.seek(SeekFrom::End(0))
}

/// A descriptor for the application to close, from which any process can [`read_token`].
pub fn token(value: u64) -> io::Result<i32> {
    let file = memory_file(0)?;
    file.write_all_at(&value.to_le_bytes(), 0).map(|()| file.into_raw_fd())
}

pub fn read_token(descriptor: i32) -> io::Result<u64> {
    let mut bytes = [0; _];
    copy_of(descriptor)?.read_exact_at(&mut bytes, 0).map(|()| u64::from_le_bytes(bytes))
}

pub fn is_running(process: u64) -> bool {
    // A process that has ended keeps its folder until its parent has seen that, but not this link.
    std::fs::read_link(format!("/proc/{process}/exe")).is_ok()
}

/// A page that starts as zeros, and becomes zeros again when its maker drops it.
pub struct SharedPage {
    address: usize,
    /// The maker's process, its descriptor of the file, and the page's number there.
    pub name: [u64; 3],
    is_ours: bool,
}

impl SharedPage {
    pub fn new() -> io::Result<Self> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let file = PAGES.get_or_init(|| memory_file(MAX_PAGES * PAGE_BYTES).ok()).as_ref();
        let file = file.ok_or(io::ErrorKind::OutOfMemory)?;
        Self::map(file, [std::process::id().into(), file.as_raw_fd() as u64, NEXT.fetch_add(1, Relaxed)], true)
    }

    pub fn open(name @ [process, descriptor, _]: [u64; 3]) -> io::Result<Self> {
        let link = format!("/proc/{process}/fd/{descriptor}");
        // Opening any other file could block, or have effects.
        let is_pages = std::fs::read_link(&link)?.to_string_lossy().starts_with("/memfd:zluda");
        let file = is_pages.then(|| File::options().read(true).write(true).open(link));
        Self::map(&file.ok_or(io::ErrorKind::NotFound)??, name, false)
    }

    fn map(file: &File, name @ [.., number]: [u64; 3], is_ours: bool) -> io::Result<Self> {
        if number >= file.metadata()?.len() / PAGE_BYTES {
            return Err(io::ErrorKind::NotFound.into());
        }
        let (access, offset) = (libc::PROT_READ | libc::PROT_WRITE, (number * PAGE_BYTES) as i64);
        // SAFETY: the mapping is new.
        let start =
            unsafe { libc::mmap(0 as _, PAGE_BYTES as usize, access, libc::MAP_SHARED, file.as_raw_fd(), offset) };
        if start == libc::MAP_FAILED {
            Err(io::Error::last_os_error())
        } else {
            Ok(Self { address: start as usize, name, is_ours })
        }
    }

    pub fn words(&self) -> &[AtomicU64] {
        // SAFETY: the page is mapped, and every process uses it through atomics.
        unsafe { std::slice::from_raw_parts(self.address as _, PAGE_BYTES as usize / size_of::<u64>()) }
    }
}

impl Drop for SharedPage {
    fn drop(&mut self) {
        // SAFETY: the mapping is this object's.
        unsafe {
            if self.is_ours {
                libc::madvise(self.address as _, PAGE_BYTES as usize, libc::MADV_REMOVE);
            }
            libc::munmap(self.address as _, PAGE_BYTES as usize);
        }
    }
}
