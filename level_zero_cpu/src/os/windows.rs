use level_zero_sys::*;
use libloading::os::windows::{LOAD_WITH_ALTERED_SEARCH_PATH, Library};
use std::path::{Path, PathBuf};
use windows_sys::Win32::System::Memory::*;

pub const RUNTIME_LIBRARY: &str = "intelocl64.dll";
/// Mapping the same pages into a reserved range is not implemented here.
pub const HAS_VIRTUAL_MEMORY: bool = false;

/// The copies of the runtime on the search path, where oneAPI's scripts put it.
pub fn system_runtimes() -> impl Iterator<Item = PathBuf> {
    let search = std::env::var_os("PATH").unwrap_or_default();
    let folders: Vec<_> = std::env::split_paths(&search).filter(|folder| folder.is_absolute()).collect();
    folders.into_iter().map(|folder| folder.join(RUNTIME_LIBRARY))
}

pub fn open_library(path: &Path) -> Result<libloading::Library, libloading::Error> {
    // The flag finds the libraries that lie beside it, and is for full paths only.
    let flags = if path.is_absolute() { LOAD_WITH_ALTERED_SEARCH_PATH } else { 0 };
    // SAFETY: the library is Intel's runtime, whose initialisers ask nothing of us.
    unsafe { Library::load_with_flags(path, flags) }.map(Into::into)
}

pub fn map_memory(size: usize) -> Option<usize> {
    // SAFETY: the mapping is new.
    let start = unsafe { VirtualAlloc(std::ptr::null(), size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE) };
    (!start.is_null()).then_some(start as usize)
}

pub fn reserve(_hint: usize, _size: usize, _alignment: usize) -> Option<usize> {
    None
}

/// # Safety
/// The range is a whole mapping of the caller's, and nothing uses it.
pub unsafe fn unmap(start: usize, _size: usize) {
    unsafe { VirtualFree(start as _, 0, MEM_RELEASE) };
}

/// # Safety
/// The range is the caller's.
pub unsafe fn protect(start: usize, size: usize, access: ze_memory_access_attribute_t) -> Option<()> {
    let protection = match access {
        ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE => PAGE_READWRITE,
        ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY => PAGE_READONLY,
        _ => PAGE_NOACCESS,
    };
    (unsafe { VirtualProtect(start as _, size, protection, &mut 0) } != 0).then_some(())
}

/// There are none: see [`HAS_VIRTUAL_MEMORY`].
pub enum Pages {}

impl Pages {
    pub fn new(_size: usize) -> Option<Self> {
        None
    }

    pub fn of_process(_process: u64, _descriptor: u64) -> Option<Self> {
        None
    }

    pub unsafe fn replacing(_start: usize, _size: usize) -> Option<Self> {
        None
    }

    pub fn descriptor(&self) -> i32 {
        match *self {}
    }

    pub fn size(&self) -> u64 {
        match *self {}
    }

    pub fn view(&self, _size: usize, _offset: usize) -> Option<usize> {
        match *self {}
    }

    pub unsafe fn map(&self, _start: usize, _size: usize, _offset: usize) -> Option<()> {
        match *self {}
    }

    pub unsafe fn unmap(_start: usize, _size: usize) -> Option<()> {
        None
    }
}
