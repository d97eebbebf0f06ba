//! Misuse, pressure and failure.

use super::streams::digits;
use super::*;

#[test]
fn stale_and_foreign_handles_are_errors() {
    if !ours() {
        return;
    }
    fresh(|| {
        let (stream, event, module, graph) = (new_stream(), new_event(), load(KERNELS), get!(cuGraphCreate(_, 0)));
        let (add, context): (_, CUcontext) = (function(module, "add"), get!(cuCtxCreate_v2(_, 0, 0)));
        let owned = new_stream();
        ok!(
            cuCtxDestroy_v2(context),
            cuStreamDestroy_v2(stream),
            cuEventDestroy_v2(event),
            cuModuleUnload(module),
            cuGraphDestroy(graph)
        );
        let (live, invalid) = (tests::context().handle, CUDA_ERROR_INVALID_HANDLE);
        for handle in [
            stream.0,
            owned.0,
            event.0,
            module.0,
            add.0,
            graph.0,
            context.0,
            0xdead_beef,
            usize::MAX,
            zeroed(4) as usize,
            live.0,
        ] {
            statuses! {
                cuStreamSynchronize(CUstream(handle)) => invalid,
                cuStreamDestroy_v2(CUstream(handle)) => invalid,
                cuEventRecord(CUevent(handle), DEFAULT) => invalid,
                cuModuleUnload(CUmodule(handle)) => invalid,
                cuLaunchKernel(CUfunction(handle), 1, 1, 1, 1, 1, 1, 0, DEFAULT, null_mut(), null_mut()) => invalid,
                cuLibraryUnload(CUlibrary(handle)) => invalid,
                cuArrayDestroy(CUarray(handle)) => invalid,
                cuGraphLaunch(CUgraphExec(handle), DEFAULT) => CUDA_ERROR_INVALID_VALUE,
                cuGraphDestroy(CUgraph(handle)) => CUDA_ERROR_INVALID_VALUE,
                cuMemPoolTrimTo(CUmemoryPool(handle), 0) => CUDA_ERROR_INVALID_VALUE,
                cuCtxSetCurrent(CUcontext(handle)) => if handle == live.0 { CUDA_SUCCESS } else { CUDA_ERROR_INVALID_CONTEXT },
            }
        }
    });
}

#[test]
fn every_function_survives_zeros() {
    macro_rules! call_all {
        ($(fn $symbol:ident($($name:ident: $type:ty),*) $lookup:tt;)*) => {
            [$((stringify!($symbol), (|| call!($symbol($(<$type>::default()),*))) as fn() -> CUresult)),*]
        };
    }
    if ours() {
        started(Isolated::default().env("ZLUDA_LOG", "off"), || {
            for (name, call) in entry_points!(call_all) {
                tests::context();
                // That is what a panic becomes.
                expect!((name, call() == CUDA_ERROR_UNKNOWN), (name, false));
            }
        });
    }
}

#[test]
fn destroying_things_with_work_queued_loses_nothing() {
    fresh(|| {
        let (module, [stream, other], event) = (load(KERNELS), [0; 2].map(|_| new_stream()), new_event());
        let (add, source, result) = (function(module, "add"), zeroed(4), zeroed(4));
        apply(add, stream, source, 0);
        on_host(stream, || thread::sleep(Duration::from_millis(200)));
        (0..500).for_each(|_| apply(add, stream, source, 1));
        ok! {
            cuEventRecord(event, stream),
            cuStreamWaitEvent(other, event, 0),
            cuMemcpyDtoDAsync_v2(result, source, 4, other),
            cuEventDestroy_v2(event),
            cuStreamDestroy_v2(stream),
            cuStreamDestroy_v2(other),
            cuModuleUnload(module),
            cuMemFree_v2(source),
        }
        upload(&[0xff; 4]);
        expect!(word(result), 500);
    });
}

#[test]
fn sixteen_threads_load_allocate_and_launch() {
    fresh(|| {
        let (shared, total) = (kernel("add"), zeroed(4));
        let work = move |number: u32| {
            tests::context();
            let stream = [DEFAULT, CU_STREAM_PER_THREAD, new_stream(), get!(cuStreamCreate(_, 0))][number as usize % 4];
            for _ in 0..5 {
                let (module, address, event, mut sum) = (load(KERNELS), zeroed(4), new_event(), 0_u32);
                for _ in 0..50 {
                    apply(function(module, "add"), stream, address, number);
                    expect!(launch(shared, [ONE, [number, 1, 1]], 0, stream, &[&total, &1_u32]), CUDA_SUCCESS);
                    ok!(cuEventRecord(event, stream));
                }
                ok!(cuEventSynchronize(event), cuMemcpyDtoH_v2(pointer(&mut sum), address, 4));
                ok!(cuMemFree_v2(address), cuModuleUnload(module), cuEventDestroy_v2(event));
                expect!(sum, 50 * number);
            }
        };
        thread::scope(|scope| (1..=16).for_each(|number| _ = scope.spawn(move || work(number))));
        expect!(word(total), 250 * (1..=16).sum::<u32>());
    });
}

/// Repeats `action`, and expects the last nine tenths to add no memory to speak of.
fn stays_flat(count: u32, action: impl Fn()) {
    let kilobytes = || {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        status
            .lines()
            .find_map(|line| line.strip_prefix("VmRSS:")?.split_whitespace().next()?.parse::<i64>().ok())
            .unwrap()
    };
    (0..count / 10).for_each(|_| action());
    let before = kilobytes();
    (count / 10..count).for_each(|_| action());
    expect!((kilobytes() - before).max(16 << 10), 16 << 10);
}

#[test]
fn a_million_launches_leave_memory_flat() {
    // The strict device watches every command, so it gets fewer.
    let count = if std::env::var_os("ZLUDA_CPU_STRICT").is_some() { 100_000 } else { 1_000_000 };
    fresh(|| {
        let (add, address) = (kernel("add"), zeroed(4));
        stays_flat(count, || apply(add, DEFAULT, address, 1));
        expect!(word(address), count);
    });
}

#[test]
fn events_streams_and_modules_leave_memory_flat() {
    fresh(|| {
        let ((digit, address), stream) = (digits(), new_stream());
        stays_flat(100_000, || {
            let event = new_event();
            ok!(cuEventRecord(event, stream), cuEventDestroy_v2(event));
        });
        stays_flat(10_000, || {
            let stream = new_stream();
            apply(digit, stream, address, 0);
            ok!(cuMemFreeAsync(get!(cuMemAllocAsync(_, 1 << 16, stream)), stream), cuStreamDestroy_v2(stream));
        });
        stays_flat(10_000, || ok!(cuModuleUnload(load(KERNELS))));
        stays_flat(500, || {
            let module = load(KERNELS);
            apply(function(module, "add"), stream, address, 0);
            ok!(cuModuleUnload(module), cuStreamSynchronize(stream));
        });
    });
}

/// Unlike the time on a clock, it does not depend on what else the machine is doing.
fn processor_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a local.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

#[test]
fn absurd_modules_are_answered_at_once() {
    if !ours() {
        return;
    }
    let limits = Limits { megabytes: 1024, ..Limits::default() };
    started(Isolated::default().limits(limits), || {
        let kernel = |body: &str| format!("{HEADER}.entry k() {{ {body} }}\0").into_bytes();
        let fatbin = |entry: [u64; 8]| {
            [&[0x0010_0001_ba55_ed50, 72][..], &entry, &[0]]
                .concat()
                .iter()
                .flat_map(|word| word.to_le_bytes())
                .collect()
        };
        let images: [Vec<u8>; 7] = [
            kernel(&"{".repeat(1_000_000)),
            kernel(&("{".repeat(1_000_000) + &"}".repeat(1_000_000))),
            kernel(".reg .b32 %r<4000000000>; mov.u32 %r4000000000, 0;"),
            format!("{HEADER}.global .b8 huge[1000000000000000];\0").into_bytes(),
            [&KERNELS.as_bytes()[..KERNELS.len() - 2], b"\0"].concat(),
            fatbin([1 | 64 << 32, 8, 8, 80 << 32, 0, 0x8000, 0, 1 << 50]),
            fatbin([1 | 64 << 32, u64::MAX, 0, 80 << 32, 0, 0, 0, 0]),
        ];
        for (index, image) in images.iter().enumerate() {
            let (start, status) = (processor_time(), call!(cuModuleLoadData(unused(), image.as_ptr().cast())));
            expect!((index, processor_time() - start < Duration::from_secs(1)), (index, true));
            let refusals = [CUDA_ERROR_INVALID_PTX, CUDA_ERROR_INVALID_IMAGE, CUDA_ERROR_OUT_OF_MEMORY];
            expect!((index, status, refusals.contains(&status)), (index, status, true));
        }
    });
}

fn failing(injection: &str) -> Isolated {
    Isolated::default().env("ZLUDA_DEVICE", "cpu").env("ZLUDA_CPU_INJECT", injection)
}

#[test]
fn running_out_of_memory_is_an_error() {
    if ours() {
        started(failing("zeMemAllocDevice:2:70000003"), || {
            let address = zeroed(4);
            statuses! {
                cuMemAlloc_v2(unused(), 4) => CUDA_ERROR_OUT_OF_MEMORY,
                cuMemAllocAsync(unused(), 4, DEFAULT) => CUDA_ERROR_OUT_OF_MEMORY,
                cuModuleLoadData(unused(), text(KERNELS).as_ptr().cast()) => CUDA_ERROR_OUT_OF_MEMORY,
                cuMemsetD32_v2(address, 5, 1) => CUDA_SUCCESS,
            }
            expect!(word(address), 5);
        });
    }
}

#[test]
fn a_lost_device_fails_the_context() {
    for function in ["zeCommandListAppendLaunchKernel:2", "zeEventHostSynchronize:40"].into_iter().filter(|_| ours()) {
        started(failing(&format!("{function}:70000001")).env("ZLUDA_CPU_STRICT", ""), || {
            let ((digit, address), stream) = (digits(), new_stream());
            for _ in 0..50 {
                let (function, data) = callback(|| ());
                _ = (
                    call!(cuLaunchHostFunc(stream, function, data)),
                    launch(digit, [ONE, ONE], 0, stream, &[&address, &1_u32]),
                );
            }
            statuses! {
                cuCtxSynchronize() => CUDA_ERROR_ILLEGAL_ADDRESS,
                cuMemAlloc_v2(unused(), 4) => CUDA_ERROR_ILLEGAL_ADDRESS,
                cuDevicePrimaryCtxReset_v2(0) => CUDA_SUCCESS,
            }
        });
    }
}

#[test]
fn a_kernel_that_the_back_end_drops_fails_by_name() {
    if ours() {
        let outcome = started(failing("zeKernelCreate:1:78000011"), || {
            expect!(launch(kernel("step"), [ONE, ONE], 0, DEFAULT, &[]), CUDA_ERROR_INVALID_PTX);
        });
        assert!(outcome.stderr.contains("kernel step: zeKernelCreate"), "{outcome}");
    }
}

#[test]
fn a_wild_store_is_an_illegal_address() {
    for address in [0, 0x1234_5678_9000, 0xdead_beef_0000_0000_u64] {
        let outcome = started(Isolated::default().env("ADDRESS", address.to_string()), || {
            let address: u64 = std::env::var("ADDRESS").unwrap().parse().unwrap();
            expect!(launch(kernel("digit"), [[64, 1, 1], [64, 1, 1]], 0, DEFAULT, &[&address, &1_u32]), CUDA_SUCCESS);
            statuses!(cuCtxSynchronize() => CUDA_ERROR_ILLEGAL_ADDRESS, cuMemAlloc_v2(unused(), 4) => CUDA_ERROR_ILLEGAL_ADDRESS);
        });
        assert!(tests::on_nvidia() || outcome.stderr.contains("digit made an illegal memory access"), "{outcome}");
    }
}

#[test]
fn a_kernel_that_faulted_works_in_a_new_context() {
    if ours() {
        fresh(|| {
            let digit = CUfunction(usize::from(
                get!(cuLibraryGetKernel(_, code::library(KERNELS), c"digit".as_ptr())) as CUkernel
            ));
            // Each of these threads would fault.
            expect!(launch(digit, [[1 << 22, 1, 1], ONE], 0, DEFAULT, &[&8_u64, &1_u32]), CUDA_SUCCESS);
            statuses!(cuCtxSynchronize() => CUDA_ERROR_ILLEGAL_ADDRESS, cuDevicePrimaryCtxReset_v2(0) => CUDA_SUCCESS);
            tests::context();
            let address = zeroed(4);
            apply(digit, DEFAULT, address, 4);
            expect!(word(address), 4);
        });
    }
}

#[test]
fn the_host_keeps_its_signals_and_float_settings() {
    static SIGNALS: AtomicU32 = AtomicU32::new(0);
    extern "C" fn count(_: i32) {
        SIGNALS.fetch_add(1, SeqCst);
    }
    unsafe extern "C" {
        safe fn feenableexcept(exceptions: i32) -> i32;
        safe fn fegetexcept() -> i32;
    }
    const INVALID_DIVIDE_OVERFLOW: i32 = 0b1101;
    const RECIPROCAL: &str = ".entry reciprocal(.param .u64 p) {
        .reg .b64 %p; .reg .f32 %f;
        ld.param.u64 %p, [p]; ld.global.f32 %f, [%p]; rcp.rn.f32 %f, %f; st.global.f32 [%p], %f;
    }";
    let signals = [libc::SIGINT, libc::SIGUSR1, libc::SIGTERM, libc::SIGFPE, libc::SIGSEGV];
    cold(Isolated::default().env("CUDA_CACHE_DISABLE", "1"), || {
        // SAFETY: the handler only counts.
        signals.iter().for_each(|&signal| _ = unsafe { libc::signal(signal, count as *const () as usize) });
        feenableexcept(INVALID_DIVIDE_OVERFLOW);
        tests::context();
        let (module, address) = (load(&format!("{HEADER}{RECIPROCAL}")), zeroed(4));
        // The thread that waits for a kernel may be the one that runs it.
        expect!(launch(function(module, "reciprocal"), [ONE, ONE], 0, DEFAULT, &[&address]), CUDA_SUCCESS);
        expect!(word(address), f32::INFINITY.to_bits());
        // SAFETY: each signal has its handler.
        signals.iter().for_each(|&signal| _ = unsafe { libc::raise(signal) });
        expect!((SIGNALS.load(SeqCst), fegetexcept()), (5, INVALID_DIVIDE_OVERFLOW));
    });
}

#[test]
fn exit_handlers_may_call_with_work_queued() {
    static ADDRESS: std::sync::OnceLock<u64> = std::sync::OnceLock::new();
    extern "C" fn late() {
        let status = call!(cuMemFree_v2(*ADDRESS.wait()));
        println!("{}", if matches!(status, CUDA_SUCCESS | CUDA_ERROR_DEINITIALIZED) { "freed" } else { "failed" });
    }
    let outcome = cold(Isolated::default(), || {
        // SAFETY: the handler is a plain function. Coming first, it runs after those of the driver and its libraries.
        unsafe { libc::atexit(late) };
        tests::context();
        let (add, address, other) = (kernel("add"), *ADDRESS.get_or_init(|| zeroed(4)), zeroed(4));
        thread::spawn(move || {
            tests::context();
            while launch(add, [ONE, ONE], 0, CU_STREAM_PER_THREAD, &[&other, &1_u32]) == CUDA_SUCCESS {}
        });
        (0..1000).for_each(|_| apply(add, DEFAULT, address, 1));
    });
    assert!(outcome.stdout.contains("freed"), "{outcome}");
}

#[test]
fn a_kernel_that_never_ends_does_not_hold_up_the_exit() {
    const FOR_EVER: &str = ".entry wait(.param .u64 word) { .reg .b64 %p; .reg .b32 %v; .reg .pred %set;
        ld.param.u64 %p, [word]; st.volatile.u32 [%p], 1;
        again: ld.volatile.u32 %v, [%p]; setp.ne.u32 %set, %v, 0; @%set bra again; }";
    // What the kernel uses cannot be freed, so leaks are not checked.
    let outcome = Isolated::default().outcome(|| {
        tests::context();
        let address = get!(cuMemHostAlloc(_, 4, CU_MEMHOSTALLOC_DEVICEMAP)) as u64;
        host_word(address).store(0, SeqCst);
        let wait = function(load(&format!("{HEADER}{FOR_EVER}")), "wait");
        assert_eq!(launch(wait, [ONE, ONE], 0, DEFAULT, &[&address]), CUDA_SUCCESS);
        assert!(eventually(|| host_word(address).load(SeqCst) == 1));
    });
    assert!(outcome.status.success(), "{outcome}");
}

#[test]
fn a_process_may_exit_with_more_work_queued_than_it_waits_for() {
    const SLOW: &str = ".entry slow(.param .u64 word) { .reg .b64 %p; .reg .b32 %v, %n; .reg .pred %more;
        ld.param.u64 %p, [word]; ld.u32 %v, [%p]; mov.u32 %n, 0;
        again: mad.lo.u32 %v, %v, %v, %n; add.u32 %n, %n, 1; setp.ne.u32 %more, %n, 2000000; @%more bra again;
        st.u32 [%p], %v; }";
    extern "C" fn linger() {
        thread::sleep(Duration::from_millis(100));
    }
    let outcome = Isolated::default().outcome(|| {
        // SAFETY: the handler is a plain function. Coming first, it runs after those of the driver and its libraries.
        unsafe { libc::atexit(linger) };
        tests::context();
        let (slow, address) = (function(load(&format!("{HEADER}{SLOW}")), "slow"), zeroed(4));
        (0..3000).for_each(|_| assert_eq!(launch(slow, [ONE, ONE], 0, DEFAULT, &[&address]), CUDA_SUCCESS));
    });
    assert!(outcome.status.success(), "{outcome}");
}
