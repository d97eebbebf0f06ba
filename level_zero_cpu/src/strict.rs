//! For tests: with `ZLUDA_CPU_STRICT=bmg`, `dg2` or `tgllp` the driver has that GPU's limits.
//!
//! What the GPU's driver would refuse is an error. What it would silently get wrong ends the process with a message.

use crate::device::Limits;
use crate::kernel::Kernel;
use crate::queue::{Completion, Queue};
use crate::{Result, memory};
use level_zero_sys::*;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

pub fn gpu() -> Option<Limits> {
    static GPU: LazyLock<Option<Limits>> = LazyLock::new(|| {
        let bmg = Limits {
            api_version: ZE_API_VERSION_1_7,
            generation: (20, 1),
            group_size: 1024,
            sub_group_size: 32,
            shared_bytes: 128 << 10,
            argument_bytes: 2048,
            allocation_bytes: u64::MAX,
            f64: true,
            timestamp_bits: 64,
        };
        let dg2 = Limits {
            generation: (12, 55),
            shared_bytes: 64 << 10,
            allocation_bytes: 4095 << 20,
            f64: false,
            timestamp_bits: 36,
            ..bmg
        };
        match std::env::var("ZLUDA_CPU_STRICT").ok()?.as_str() {
            "" => None,
            "bmg" => Some(bmg),
            "dg2" => Some(dg2),
            // With Debian 12's driver.
            "tgllp" => Some(Limits { api_version: ZE_API_VERSION_1_3, generation: (12, 0), group_size: 512, ..dg2 }),
            _ => violation("ZLUDA_CPU_STRICT must be bmg, dg2 or tgllp"),
        }
    });
    *GPU
}

fn violation(what: &str) -> ! {
    eprintln!("zluda: strict CPU driver: {what}");
    std::process::abort()
}

pub fn require(condition: bool, otherwise: &str) {
    if !condition && gpu().is_some() {
        violation(otherwise);
    }
}

pub fn check_launch(kernel: &Kernel) -> Result {
    let Some(gpu) = gpu() else { return Ok(()) };
    let (mut argument_bytes, mut shared_bytes) = (0, 0);
    for argument in kernel.arguments.iter() {
        match argument.bits {
            Some(_) => argument_bytes += argument.size,
            None => (argument_bytes, shared_bytes) = (argument_bytes + size_of::<u64>(), shared_bytes + argument.size),
        }
    }
    let all = ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST
        | ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE
        | ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED;
    if kernel.indirect_access != all {
        violation(&format!("kernel {} lacks an indirect-access flag", kernel.code.name.to_string_lossy()));
    }
    if argument_bytes > gpu.argument_bytes as usize {
        return Err(ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE);
    }
    if shared_bytes > gpu.shared_bytes as usize { Err(ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY) } else { Ok(()) }
}

/// Commands that may not have ended, each with the addresses and handles that it uses. The host can touch device
/// memory only while there are some.
static PENDING: Mutex<VecDeque<(Completion, Vec<usize>)>> = Mutex::new(VecDeque::new());

/// Runs `enqueue`, and remembers what the command uses until it ends.
pub fn track(queue: &Arc<Queue>, uses: impl Iterator<Item = usize>, enqueue: impl FnOnce() -> Result) -> Result {
    if gpu().is_none() {
        return enqueue();
    }
    let mut pending = PENDING.lock();
    if pending.is_empty() {
        memory::expose_device_memory(true);
    }
    while pending.pop_front_if(|(end, _)| end.has_happened()).is_some() {}
    enqueue().map(|()| pending.push_back((queue.end(), uses.collect())))
}

/// Lets the driver itself touch device memory.
pub fn with_device_memory<T>(work: impl FnOnce() -> T) -> T {
    let _none_hides_it = gpu().map(|_| PENDING.lock()).inspect(|_| memory::expose_device_memory(true));
    work()
}

pub fn after_wait() {
    if gpu().is_some() {
        let mut pending = PENDING.lock();
        while pending.pop_front_if(|(end, _)| end.has_happened()).is_some() {}
        if pending.is_empty() {
            memory::expose_device_memory(false);
        }
    }
}

pub fn check_unused(range: Range<usize>, what: &str) {
    let in_use =
        |(end, uses): &(Completion, Vec<usize>)| uses.iter().any(|used| range.contains(used)) && !end.has_happened();
    if gpu().is_some() && PENDING.lock().iter().any(in_use) {
        violation(&format!("{what} was freed or reset while in use"));
    }
}
