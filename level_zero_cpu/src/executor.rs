//! Runs commands of the runtime from the calling thread.

use crate::opencl::{check, cl, create, runtime};
use crate::{Result, exit};
use level_zero_sys::ZE_RESULT_ERROR_DEVICE_LOST;
use opencl_sys::{CL_QUEUE_PROPERTIES, CL_QUEUE_THREAD_LOCAL_EXEC_ENABLE_INTEL, cl_command_queue};
use parking_lot::Mutex;
use std::arch::asm;

#[derive(Clone, Copy, PartialEq)]
pub enum Threads {
    /// The caller's alone, which saves most of the cost of a small command.
    One,
    All,
}

#[derive(Default)]
pub struct Executor {
    /// By [`Threads`], once it has been needed.
    queues: [Option<usize>; 2],
    has_unfinished: bool,
}

static SPARE: Mutex<Vec<Executor>> = Mutex::new(Vec::new());

impl Executor {
    /// Returns when all that `work` enqueues has ended.
    pub fn with(work: impl FnOnce(&mut Self) -> Result) -> Result {
        let _running = exit::QUEUES.enter().ok_or(ZE_RESULT_ERROR_DEVICE_LOST)?;
        let mut executor = SPARE.lock().pop().unwrap_or_default();
        let result = with_default_floats(|| work(&mut executor).and(executor.finish()));
        SPARE.lock().push(executor);
        result
    }

    /// The command runs after those before it.
    pub fn enqueue(&mut self, threads: Threads, command: impl FnOnce(cl_command_queue) -> i32) -> Result {
        match threads {
            Threads::One => self.finish()?,
            Threads::All => self.has_unfinished = true,
        }
        if !exit::QUEUES.is_open() {
            return Err(ZE_RESULT_ERROR_DEVICE_LOST);
        }
        check(command(self.queue(threads)?))
    }

    /// The runtime has one worker fewer than it has threads, and counts on a waiting thread to be the last.
    pub fn finish(&mut self) -> Result {
        // SAFETY: queues are never released.
        if std::mem::take(&mut self.has_unfinished) {
            check(unsafe { (cl().clFinish)(self.queue(Threads::All)?) })
        } else {
            Ok(())
        }
    }

    fn queue(&mut self, threads: Threads) -> Result<cl_command_queue> {
        if let Some(queue) = self.queues[threads as usize] {
            return Ok(queue as _);
        }
        let flags = if threads == Threads::One { CL_QUEUE_THREAD_LOCAL_EXEC_ENABLE_INTEL } else { 0 };
        let (context, device, properties) =
            (runtime().context, runtime().device, [CL_QUEUE_PROPERTIES.into(), flags, 0]);
        // SAFETY: the properties end in zero.
        create(|status| unsafe {
            (cl().clCreateCommandQueueWithProperties)(context, device, properties.as_ptr(), status)
        })
        .inspect(|&queue| self.queues[threads as usize] = Some(queue as usize))
    }
}

/// The thread may be the application's, and trap on float exceptions, round another way or flush subnormals.
fn with_default_floats<T>(work: impl FnOnce() -> T) -> T {
    const DEFAULT: u32 = 0x1f80;
    let mut own = 0_u32;
    // SAFETY: the control register gets the value that Rust assumes, and then its own back.
    unsafe {
        asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut own, in(reg) &DEFAULT, options(nostack));
        let result = work();
        asm!("ldmxcsr [{}]", in(reg) &own, options(nostack));
        result
    }
}
