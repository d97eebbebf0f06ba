//! The strict CPU driver catches the mistakes that it is there to catch. These tests call Level Zero themselves.

use super::*;
use level_zero::sys::*;
use level_zero::{Code, CommandList, Context, Device, Driver, EventPool, Kernel, Memory, MemoryKind, Patience};
use std::sync::Arc;

struct Gpu {
    context: Arc<Context>,
    device: Device,
    list: CommandList,
}

impl Gpu {
    fn memory(&self, size: usize) -> Memory {
        Memory::new(&self.context, &self.device, MemoryKind::Device, size, 0).unwrap()
    }

    /// An empty kernel with a shared-memory argument and this many numbers.
    fn kernel(&self, numbers: u32) -> Kernel {
        let instruction =
            |opcode: u32, operands: &[u32]| [&[(operands.len() as u32 + 1) << 16 | opcode], operands].concat();
        let (void, number, shared, signature, entry, label) = (1, 2, 3, 4, 5, 6);
        let types: Vec<u32> = [shared].into_iter().chain((0..numbers).map(|_| number)).collect();
        let words = [
            vec![0x0723_0203, 0x1_0000, 0, 8 + numbers, 0],
            [4, 6, 11].map(|capability| instruction(17, &[capability])).concat(),
            instruction(14, &[2, 2]),
            instruction(15, &[6, entry, u32::from(b'k')]),
            instruction(19, &[void]),
            instruction(21, &[number, 64, 0]),
            instruction(32, &[shared, 4, number]),
            instruction(33, &[&[signature, void], &types[..]].concat()),
            instruction(54, &[void, entry, 0, signature]),
            types.iter().zip(7..).flat_map(|(&kind, id)| instruction(55, &[kind, id])).collect(),
            [instruction(248, &[label]), instruction(253, &[]), instruction(56, &[])].concat(),
        ];
        let mut kernel =
            Kernel::build(&self.context, &self.device, Code::SpirV { words: &words.concat(), options: c"" }, c"k")
                .unwrap()
                .0;
        (1..=numbers as usize).for_each(|index| kernel.set_value(index, 0, 8).unwrap());
        kernel
    }
}

/// Runs `body` against the imitation of Arc A, and gives how its process ended.
fn on_strict_gpu(body: impl FnOnce(Gpu)) -> Outcome {
    Isolated::default().env("ZLUDA_CPU_STRICT", "dg2").outcome(|| {
        let driver = Driver::open(tests::library().with_file_name("liblevel_zero_cpu.so").as_os_str(), None).unwrap();
        let (device, context) = (driver.devices[0].clone(), Context::new(driver).unwrap());
        body(Gpu { list: CommandList::new(&context, &device, false).unwrap(), context, device });
    })
}

#[test]
fn what_a_gpu_refuses_is_refused() {
    if !ours() {
        return;
    }
    // SAFETY: all that is named outlives the wait at the end.
    let outcome = on_strict_gpu(|gpu| unsafe {
        let code = |result: level_zero::Result| result.err().map(|error| error.code);
        let launch =
            |kernel: &mut Kernel, shared| kernel.set_shared_memory(0, shared).and(gpu.list.launch(kernel, ONE, false));
        let (mut largest, memory, events) =
            (gpu.kernel(255), gpu.memory(64), EventPool::events(&gpu.context, &gpu.device, 1).unwrap());
        assert_eq!(code(launch(&mut largest, 64 << 10)), None);
        assert_eq!(code(launch(&mut largest, (64 << 10) + 1)), Some(ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY));
        assert_eq!(code(launch(&mut gpu.kernel(256), 4)), Some(ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE));
        assert_eq!(code(largest.set_group_size([1025, 1, 1])), Some(ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION));
        assert_eq!(code(gpu.list.fill(memory.address(), &[0; 3], 48)), Some(ZE_RESULT_ERROR_INVALID_SIZE));
        assert_eq!(code(gpu.list.wait(&events[0])), Some(ZE_RESULT_ERROR_INVALID_SYNCHRONIZATION_OBJECT));
        gpu.list.is_idle(Patience::Wait);
    });
    assert!(outcome.status.success(), "{outcome}");
}

#[test]
fn freeing_what_is_in_use_ends_the_process() {
    if ours() {
        let outcome = on_strict_gpu(|gpu| {
            let memory = gpu.memory(256 << 20);
            // SAFETY: it is not; the driver stops the process before any harm is done.
            (0..20).for_each(|_| unsafe { gpu.list.fill(memory.address(), &[1], memory.size()) }.unwrap());
            drop(memory);
        });
        assert!(
            outcome.stderr.contains("memory was freed or reset while in use") && !outcome.status.success(),
            "{outcome}"
        );
    }
}

#[test]
fn the_host_cannot_touch_device_memory() {
    if ours() {
        let outcome = on_strict_gpu(|gpu| {
            let memory = gpu.memory(4);
            gpu.list.is_idle(Patience::Wait);
            host_word(memory.address()).store(1, SeqCst);
        });
        assert_eq!(std::os::unix::process::ExitStatusExt::signal(&outcome.status), Some(libc::SIGSEGV), "{outcome}");
    }
}
