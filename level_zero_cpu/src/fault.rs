//! Kernels that touch memory which is not there.
//!
//! Such a kernel runs on one of the process's threads, so the operating system reports it as the process's fault. We
//! step over the instruction so that the work-group runs out, and make the kernel's other groups return at once. Lists
//! that were running kernels then report a lost device.

use crate::{Result, os};
use level_zero_sys::ZE_RESULT_ERROR_DEVICE_LOST;
use parking_lot::RwLock;
use std::collections::BTreeMap;
use std::io::Write;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicU8, AtomicU64};
use yaxpeax_arch::LengthedInstruction;

const PAGE: usize = 4096;
const LONGEST_INSTRUCTION: usize = 15;
const X86_RETURN: u8 = 0xc3;
/// A kernel that loops on what it could not read never runs out. This many faults take some seconds.
const MAX_FAULTS_IN_A_ROW: u64 = 1 << 21;

struct Code {
    name: String,
    /// The function that runs one work-group.
    entry: usize,
    /// A bound on how far from that the rest lies.
    reach: usize,
    /// The first byte of `entry` while a return stands in its place, and else zero.
    displaced: AtomicU8,
}

/// By the page of their entry.
static KERNELS: RwLock<BTreeMap<usize, Code>> = RwLock::new(BTreeMap::new());
static FAULTS: AtomicU64 = AtomicU64::new(0);
/// [`FAULTS`] when a lost device was last reported.
static REPORTED: AtomicU64 = AtomicU64::new(0);

/// While this lasts, faults in the kernel's code are caught.
pub struct Guarded(usize);

impl Guarded {
    pub fn new(name: &str, entry: usize, size: usize) -> Self {
        static ONCE: std::sync::Once = std::sync::Once::new();
        ONCE.call_once(os::catch_memory_faults);
        KERNELS.write().insert(
            entry / PAGE * PAGE,
            Code { name: name.to_owned(), entry, reach: size + PAGE, displaced: 0.into() },
        );
        Self(entry / PAGE * PAGE)
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        KERNELS.write().remove(&self.0);
    }
}

/// Where a thread goes on after a fault, if that was a kernel's. It runs in a signal handler.
///
/// # Safety
/// `code` and `stack` are the registers of a thread that faulted on the address `touched`.
pub unsafe fn resumption(code: usize, stack: usize, touched: usize) -> Option<usize> {
    // SAFETY: the instruction is in a kernel or a library, with more code after it, and the top of the stack is read
    // only if it is not what faulted.
    unsafe {
        // A kernel may be in a leaf function of the C library, such as `memcpy`.
        let by_caller = || touched.abs_diff(stack) > 1 << 20 && survives(*(stack as *const usize), touched);
        (touched != code && (survives(code, touched) || by_caller())).then_some(())?;
        let bytes = std::slice::from_raw_parts(code as *const u8, LONGEST_INSTRUCTION);
        let instruction = yaxpeax_x86::amd64::InstDecoder::default().decode_slice(bytes).ok()?;
        Some(code + instruction.len().to_const() as usize)
    }
}

/// Whether the instruction at `code` is a kernel's, and should be stepped over.
fn survives(code: usize, touched: usize) -> bool {
    let Some(kernels) = (0..1 << 24).find_map(|_| KERNELS.try_read()) else { return false };
    // Functions that a kernel calls may lie before its entry.
    let around = kernels.range(..=code).next_back().into_iter().chain(kernels.range(code..).next());
    let found = around.into_iter().find(|(start, kernel)| start.abs_diff(code) < kernel.reach);
    let Some((_, kernel)) = found.filter(|_| !os::is_in_a_library(code)) else { return false };
    let in_a_row = FAULTS.fetch_add(1, SeqCst).saturating_sub(REPORTED.load(SeqCst));
    // SAFETY: the entry is code that takes its arguments in registers, and the lock keeps it mapped.
    let first = unsafe { (kernel.entry as *const u8).read_volatile() };
    if first != X86_RETURN && kernel.displaced.swap(first, SeqCst) == 0 {
        // SAFETY: as above.
        unsafe { os::patch_code(kernel.entry, X86_RETURN) };
        let mut line = std::io::Cursor::new([0; 64]);
        let _ = writeln!(line, " made an illegal memory access at {touched:#x}");
        [b"zluda: kernel ", kernel.name.as_bytes(), &line.get_ref()[..line.position() as usize]]
            .into_iter()
            .for_each(os::write_error);
    }
    in_a_row < MAX_FAULTS_IN_A_ROW
}

/// Tells whether any kernel has faulted since it was made, or had faulted and was still cut short then.
#[derive(Clone, Copy)]
pub struct Watch(u64);

impl Watch {
    pub fn start() -> Self {
        Self(REPORTED.load(SeqCst))
    }

    pub fn check(self) -> Result {
        let faults = FAULTS.load(SeqCst);
        if faults == self.0 {
            return Ok(());
        }
        for kernel in KERNELS.read().values() {
            if let first @ 1.. = kernel.displaced.swap(0, SeqCst) {
                // SAFETY: it puts the code back as it was.
                unsafe { os::patch_code(kernel.entry, first) };
            }
        }
        REPORTED.store(faults, SeqCst);
        Err(ZE_RESULT_ERROR_DEVICE_LOST)
    }
}
