//! Adds `-lineinfo` to the options of NVRTC and nvJitLink. It changes no code, and leaves the PTX in the cubin.

use std::ffi::{CStr, c_char, c_void};
use std::slice;
use std::sync::atomic::{AtomicUsize, Ordering};

/// `nvrtcCompileProgram` and `nvJitLinkCreate` have the same signature.
type TakesOptions = unsafe extern "C" fn(*mut c_void, i32, *const *const c_char) -> i32;

/// With one of these the cubin holds its PTX already, and ours would be a duplicate or draw a warning.
const SUFFICIENT: [&[u8]; 6] =
    [b"-lineinfo", b"--generate-line-info", b"-generate-line-info", b"-G", b"--device-debug", b"-g"];

macro_rules! wrappers {
    ($($slot:literal)*) => { [$(with_line_info::<$slot> as TakesOptions),*] };
}

/// A process can hold several versions of each library, and nvJitLink has an entry point for each release.
const WRAPPERS: [TakesOptions; 32] =
    wrappers!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
static WRAPPED: [AtomicUsize; WRAPPERS.len()] = [const { AtomicUsize::new(0) }; _];

/// The address to bind in place of `real`, if `name` is a function that takes compiler options.
pub fn wrapper(name: &[u8], real: usize) -> Option<usize> {
    if !matches!(name, b"nvrtcCompileProgram" | b"nvJitLinkCreate") && !name.starts_with(b"__nvJitLinkCreate_") {
        return None;
    }
    let claim = |slot: &AtomicUsize| {
        slot.compare_exchange(0, real, Ordering::AcqRel, Ordering::Acquire).err().is_none_or(|owner| owner == real)
    };
    WRAPPED.iter().position(claim).map(|slot| WRAPPERS[slot] as usize)
}

unsafe extern "C" fn with_line_info<const SLOT: usize>(
    handle: *mut c_void,
    count: i32,
    options: *const *const c_char,
) -> i32 {
    // SAFETY: the slot was given the real function before this wrapper was handed out, and the arguments are its.
    unsafe {
        let real = std::mem::transmute::<usize, TakesOptions>(WRAPPED[SLOT].load(Ordering::Acquire));
        match extended(count, options) {
            Some(options) => real(handle, count + 1, options.as_ptr()),
            None => real(handle, count, options),
        }
    }
}

/// The options with ours added, if they ask for a cubin that would lack PTX. Invalid ones are the library's to refuse.
///
/// # Safety
/// `options` is null or has `count` items, each null or a C string.
unsafe fn extended(count: i32, options: *const *const c_char) -> Option<Vec<*const c_char>> {
    let count = usize::try_from(count).ok().filter(|_| !options.is_null())?;
    // SAFETY: by this function's contract.
    let options = unsafe { slice::from_raw_parts(options, count) };
    // SAFETY: likewise.
    let text = |&option: &*const c_char| (!option.is_null()).then(|| unsafe { CStr::from_ptr(option) }.to_bytes());
    let texts = options.iter().map(text).collect::<Option<Vec<_>>>()?;
    let names_a_chip = |text: &[u8]| text.split(|byte| b"= ".contains(byte)).any(|word| word.starts_with(b"sm_"));
    let needed = texts.iter().any(|text| names_a_chip(text)) && !texts.iter().any(|text| SUFFICIENT.contains(text));
    needed.then(|| [options, &[c"-lineinfo".as_ptr()]].concat())
}
