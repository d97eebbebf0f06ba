//! Signal handlers: keeping the application's, and catching the faults of kernels.

use crate::fault;
use libc::{REG_RIP, REG_RSP, SA_SIGINFO, SIG_DFL, SIG_IGN, SIGBUS, SIGSEGV, c_void, siginfo_t};
use std::sync::OnceLock;

const FAULT_SIGNALS: [i32; 2] = [SIGSEGV, SIGBUS];

static PREVIOUS: OnceLock<[libc::sigaction; 2]> = OnceLock::new();

fn action(signal: i32) -> libc::sigaction {
    // SAFETY: zero is a valid action, and nothing is changed.
    unsafe {
        let mut action = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action);
        action
    }
}

/// Runs `work`, and undoes what it did to signal handlers. The runtime's LLVM takes over most of them.
pub fn keeping_signal_handlers<T>(work: impl FnOnce() -> T) -> T {
    let before: Vec<_> = (1..32).map(|signal| (signal, action(signal))).collect();
    let result = work();
    for (signal, old) in before.iter().filter(|(signal, old)| action(*signal).sa_sigaction != old.sa_sigaction) {
        // SAFETY: it was this signal's action a moment ago.
        unsafe { libc::sigaction(*signal, old, std::ptr::null_mut()) };
    }
    result
}

/// Faults that are not a kernel's still go to the handler that the application had.
pub fn catch_memory_faults() {
    for (signal, mut ours) in FAULT_SIGNALS.into_iter().zip(*PREVIOUS.get_or_init(|| FAULT_SIGNALS.map(action))) {
        ours.sa_sigaction = on_fault as *const () as usize;
        ours.sa_flags = ours.sa_flags & !libc::SA_RESETHAND | SA_SIGINFO | libc::SA_ONSTACK;
        // SAFETY: the handler has the signature that `SA_SIGINFO` asks for.
        unsafe { libc::sigaction(signal, &ours, std::ptr::null_mut()) };
    }
}

unsafe extern "C" fn on_fault(signal: i32, info: *mut siginfo_t, context: *mut c_void) {
    // SAFETY: the arguments are the operating system's.
    unsafe {
        let registers = &mut (*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs;
        let [code, stack] = [REG_RIP, REG_RSP].map(|register| registers[register as usize] as usize);
        let (is_fault, touched) = ((*info).si_code > 0, (*info).si_addr() as usize);
        if is_fault && let Some(next) = fault::resumption(code, stack, touched) {
            return registers[REG_RIP as usize] = next as i64;
        }
        let previous = PREVIOUS.wait()[usize::from(signal == SIGBUS)];
        if previous.sa_flags & libc::SA_RESETHAND != 0 || matches!(previous.sa_sigaction, SIG_DFL | SIG_IGN) {
            // The instruction faults again when we return.
            libc::sigaction(signal, &previous, std::ptr::null_mut());
            if !is_fault {
                libc::raise(signal);
            }
        } else {
            // A handler without `SA_SIGINFO` ignores the last two arguments.
            let handler: unsafe extern "C" fn(i32, *mut siginfo_t, *mut c_void) =
                std::mem::transmute(previous.sa_sigaction);
            handler(signal, info, context);
        }
    }
}

pub fn is_in_a_library(code: usize) -> bool {
    // SAFETY: the address is only looked up.
    unsafe { libc::dladdr(code as _, &mut std::mem::zeroed()) != 0 }
}

/// Writes to standard error from a signal handler.
pub fn write_error(bytes: &[u8]) {
    // SAFETY: the length is that of the bytes.
    unsafe { libc::write(libc::STDERR_FILENO, bytes.as_ptr().cast(), bytes.len()) };
}

/// Changes one byte of generated code, if the system allows that.
///
/// # Safety
/// The code is right with either byte.
pub unsafe fn patch_code(address: usize, byte: u8) {
    let (page, runnable) = ((address & !4095) as *mut c_void, libc::PROT_READ | libc::PROT_EXEC);
    // SAFETY: the page stays runnable throughout, for the threads that are in it.
    unsafe {
        if libc::mprotect(page, 1, runnable | libc::PROT_WRITE) == 0 {
            (address as *mut u8).write_volatile(byte);
            libc::mprotect(page, 1, runnable);
        }
    }
}
