//! Finds the PTX in what programs hand to the driver: text, fatbins, cubins and host objects.
//!
//! The result for one module is a list of texts, to be linked if there are several. `architecture` is the compute
//! capability that the device reports, such as 80, and chooses among the targets of a fatbin.

mod elf;
mod fatbin;

use std::ffi::{CStr, c_void};
use std::fmt;

pub use elf::modules_in_host_file;
pub use fatbin::linked_image;

/// The most PTX in one module.
pub const MAX_PTX_BYTES: usize = 512 << 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The image holds machine code only.
    NoPtx,
    Malformed(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::NoPtx => f.write_str(
                "the code holds no PTX, only machine code for NVIDIA GPUs; rebuild it with `-arch=compute_80` or \
                 `-gencode arch=compute_80,code=compute_80`, or a cubin with `-lineinfo`. If the program compiles \
                 its own kernels, start it with `zluda run` after deleting its cache of them (such as \
                 ~/.cupy/kernel_cache or ~/.triton/cache)",
            ),
            Self::Malformed(cause) => write!(f, "malformed module image: {cause}"),
        }
    }
}

impl std::error::Error for Error {}

fn malformed(cause: impl ToString) -> Error {
    Error::Malformed(cause.to_string())
}

/// The PTX of a text, a fatbin or a cubin.
pub fn ptx(image: &[u8], architecture: u32) -> Result<Vec<String>, Error> {
    match image.first_chunk() {
        Some(&fatbin::MAGIC) => fatbin::ptx(&mut &*image, architecture),
        Some(&elf::MAGIC) => elf::cubin_ptx(image),
        _ => Ok(vec![text(image.to_vec())?]),
    }
}

/// Like [`ptx`], for an image whose length only its headers give. It also takes the wrapper that nvcc puts around a
/// fatbin.
///
/// # Safety
/// `image` points to a NUL-terminated text, or to a binary image that is as long as its headers say.
pub unsafe fn ptx_at(image: *const c_void, architecture: u32) -> Result<Vec<String>, Error> {
    let start = image.cast::<u8>();
    // SAFETY: no magic number holds a NUL, so the comparison stops within even the shortest text.
    let starts_with = |magic: [u8; 4]| (0..4).all(|i| unsafe { *start.add(i) } == magic[i]);
    // SAFETY: each length comes from headers that lie within the lengths found before it.
    let prefix = |length: usize| unsafe { std::slice::from_raw_parts(start, length) };
    if starts_with(Wrapper::MAGIC) {
        // SAFETY: the caller vouches for the wrapper and for what it points to.
        unsafe { image.cast::<Wrapper>().read_unaligned().ptx(architecture) }
    } else if starts_with(fatbin::MAGIC) {
        ptx(prefix(fatbin::length(prefix(fatbin::HEADER_BYTES))?), architecture)
    } else if starts_with(elf::MAGIC) {
        ptx(prefix(elf::length(prefix)?), architecture)
    } else {
        // SAFETY: anything else is NUL-terminated.
        ptx(unsafe { CStr::from_ptr(image.cast()) }.to_bytes(), architecture)
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Wrapper {
    magic: [u8; 4],
    version: u32,
    fatbin: *const c_void,
    /// In version 2, the null-terminated list of separately compiled fatbins that `fatbin` was linked from.
    parts: *const *const c_void,
}

impl Wrapper {
    const MAGIC: [u8; 4] = 0x466243b1_u32.to_le_bytes();

    /// # Safety
    /// The pointers are null or lead to whole images.
    unsafe fn ptx(self, architecture: u32) -> Result<Vec<String>, Error> {
        // SAFETY: by this function's contract.
        let read = |image: *const c_void| match unsafe { image.cast::<[u8; 4]>().as_ref() } {
            Some(&fatbin::MAGIC) => unsafe { ptx_at(image, architecture) },
            _ => Err(malformed("a fatbin wrapper holds no fatbin")),
        };
        if self.version != 2 || self.parts.is_null() {
            return read(self.fatbin);
        }
        // SAFETY: the list is read up to its terminator.
        let parts = (0..).map(|i| unsafe { *self.parts.add(i) }).take_while(|part| !part.is_null());
        join(parts.map(read))
    }
}

/// One module from separately compiled parts. Parts without PTX are left out: what needs them fails by name.
fn join(parts: impl Iterator<Item = Result<Vec<String>, Error>>) -> Result<Vec<String>, Error> {
    let (mut texts, mut bytes) = (Vec::new(), 0);
    for part in parts.filter(|part| part != &Err(Error::NoPtx)) {
        for text in part? {
            bytes += text.len();
            check_size(bytes as u64)?;
            texts.push(text);
        }
    }
    if texts.is_empty() { Err(Error::NoPtx) } else { Ok(texts) }
}

fn check_size(bytes: u64) -> Result<usize, Error> {
    let allowed = usize::try_from(bytes).ok().filter(|&bytes| bytes <= MAX_PTX_BYTES);
    allowed.ok_or_else(|| malformed(format!("it is larger than the limit of {} MiB", MAX_PTX_BYTES >> 20)))
}

/// The bytes before the first NUL. What is not UTF-8 can only be in comments and file names, and is replaced.
fn text(mut bytes: Vec<u8>) -> Result<String, Error> {
    let length = CStr::from_bytes_until_nul(&bytes).map_or(bytes.len(), CStr::count_bytes);
    bytes.truncate(check_size(length as u64)?);
    Ok(String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}
