use level_zero_sys::*;
use libc::{MAP_ANONYMOUS, MAP_FIXED, MAP_NORESERVE, MAP_PRIVATE, MAP_SHARED, PROT_NONE, PROT_READ, PROT_WRITE};
use std::fs::File;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

pub const RUNTIME_LIBRARY: &str = "libintelocl.so";
pub const HAS_VIRTUAL_MEMORY: bool = true;

/// The copies of the runtime that are registered with the system's OpenCL.
pub fn system_runtimes() -> impl Iterator<Item = PathBuf> {
    let vendors = std::fs::read_dir("/etc/OpenCL/vendors").into_iter().flatten().flatten();
    let libraries = vendors.filter_map(|vendor| std::fs::read_to_string(vendor.path()).ok());
    libraries.map(|library| PathBuf::from(library.trim())).filter(|path| path.ends_with(RUNTIME_LIBRARY))
}

pub fn open_library(path: &Path) -> Result<libloading::Library, libloading::Error> {
    // SAFETY: the library is Intel's runtime, whose initialisers ask nothing of us.
    unsafe { libloading::Library::new(path) }
}

/// # Safety
/// With `MAP_FIXED`, the range is the caller's to replace.
unsafe fn mmap(address: usize, size: usize, protection: i32, flags: i32, file: i32, offset: usize) -> Option<usize> {
    let start = unsafe { libc::mmap(address as _, size, protection, flags, file, offset as _) };
    (start != libc::MAP_FAILED).then_some(start as usize)
}

pub fn map_memory(size: usize) -> Option<usize> {
    // SAFETY: the mapping is new.
    unsafe {
        let start = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)?;
        libc::madvise(start as _, size, libc::MADV_HUGEPAGE);
        Some(start)
    }
}

const RESERVED: i32 = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;

/// Reserves addresses, at `hint` if they are free.
pub fn reserve(hint: usize, size: usize, alignment: usize) -> Option<usize> {
    // SAFETY: the mappings are new, and only their own ends are cut off.
    unsafe {
        let start = mmap(hint, size, PROT_NONE, RESERVED, -1, 0)?;
        if start.is_multiple_of(alignment) {
            return Some(start);
        }
        unmap(start, size);
        let start = mmap(0, size + alignment, PROT_NONE, RESERVED, -1, 0)?;
        let aligned = start.next_multiple_of(alignment);
        unmap(start, aligned - start);
        unmap(aligned + size, start + alignment - aligned);
        Some(aligned)
    }
}

/// # Safety
/// The range is the caller's, and nothing uses it.
pub unsafe fn unmap(start: usize, size: usize) {
    unsafe { libc::munmap(start as _, size) };
}

/// # Safety
/// The range is the caller's.
pub unsafe fn protect(start: usize, size: usize, access: ze_memory_access_attribute_t) -> Option<()> {
    let protection = match access {
        ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE => PROT_READ | PROT_WRITE,
        ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY => PROT_READ,
        _ => PROT_NONE,
    };
    (unsafe { libc::mprotect(start as _, size, protection) } == 0).then_some(())
}

/// Memory that can be mapped at several addresses.
pub struct Pages(File);

impl Pages {
    pub fn new(size: usize) -> Option<Self> {
        // SAFETY: the descriptor is new, so nobody else owns it.
        let file = unsafe {
            let descriptor = libc::memfd_create(c"level_zero_cpu".as_ptr(), libc::MFD_CLOEXEC);
            (descriptor >= 0).then(|| File::from_raw_fd(descriptor))?
        };
        file.set_len(size as u64).ok().map(|()| Self(file))
    }

    /// Those behind a file descriptor of some process.
    pub fn of_process(process: u64, descriptor: u64) -> Option<Self> {
        let link = format!("/proc/{process}/fd/{descriptor}");
        std::fs::read_link(&link).ok().filter(|name| name.to_string_lossy().starts_with("/memfd:level_zero_cpu"))?;
        File::options().read(true).write(true).open(link).ok().map(Self)
    }

    /// Pages that take over the addresses and the contents of a private mapping.
    ///
    /// # Safety
    /// The range is the caller's, and nothing uses it.
    pub unsafe fn replacing(start: usize, size: usize) -> Option<Self> {
        const PIECE: usize = 4096;
        let (pages, bytes) = (Self::new(size)?, unsafe { std::slice::from_raw_parts(start as *const u8, size) });
        for (index, piece) in bytes.chunks(PIECE).enumerate().filter(|(_, piece)| *piece != [0; PIECE]) {
            pages.0.write_all_at(piece, (index * PIECE) as u64).ok()?;
        }
        unsafe { mmap(start, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, pages.descriptor(), 0) }
            .map(|_| pages)
    }

    pub fn descriptor(&self) -> i32 {
        self.0.as_raw_fd()
    }

    pub fn size(&self) -> u64 {
        self.0.metadata().map_or(0, |file| file.len())
    }

    /// Maps some of them at a new address.
    pub fn view(&self, size: usize, offset: usize) -> Option<usize> {
        // SAFETY: the mapping is new.
        unsafe { mmap(0, size, PROT_READ | PROT_WRITE, MAP_SHARED, self.descriptor(), offset) }
    }

    /// # Safety
    /// The range is reserved.
    pub unsafe fn map(&self, start: usize, size: usize, offset: usize) -> Option<()> {
        unsafe { mmap(start, size, PROT_NONE, MAP_SHARED | MAP_FIXED, self.descriptor(), offset) }.map(drop)
    }

    /// Leaves the range reserved.
    ///
    /// # Safety
    /// The range was mapped with [`Pages::map`], and nothing uses it.
    pub unsafe fn unmap(start: usize, size: usize) -> Option<()> {
        unsafe { mmap(start, size, PROT_NONE, RESERVED | MAP_FIXED, -1, 0) }.map(drop)
    }
}
