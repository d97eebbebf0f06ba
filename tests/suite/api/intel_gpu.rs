//! Intel's real GPU drivers in their mode for machines with no GPU, and the real loader's checks.
//!
//! In that mode kernels are compiled and every call is checked, but nothing executes and no data moves.

use super::*;
use toolchain::intel_gpu::{Release, Stack};

fn under_loader(release: Release) -> Isolated {
    let stack = Stack::fetch(release).unwrap();
    let process = Isolated::through(|test| stack.command(test, &[]).unwrap());
    let process = ["ZLUDA_DEVICE", "ZLUDA_TARGET", "ZLUDA_CPU_STRICT", "ZLUDA_SPIRV_DIR"]
        .into_iter()
        .fold(process, Isolated::env_remove);
    // The loader looks for drivers by itself, and knows nothing of the linker's options.
    let process = process.env("LD_LIBRARY_PATH", stack.libraries());
    process.env("ZE_ENABLE_VALIDATION_LAYER", "1").env("ZE_ENABLE_PARAMETER_VALIDATION", "1")
}

fn without_gpu(release: Release, family: &str, topology: &str) -> Isolated {
    let mode: &[_] = match release {
        Release::Current => {
            &[("SetCommandStreamReceiver", "5"), ("UseAubStream", "0"), ("UseExternalAllocatorForSshAndDsh", "0")]
        }
        Release::Old => &[("SetCommandStreamReceiver", "1"), ("AUBDumpCaptureFileName", "/dev/null")],
    };
    let device = [("ProductFamilyOverride", family), ("HardwareInfoOverride", topology), ("ZLUDA_DEVICE", "gpu")];
    let common =
        [("NEOReadDebugKeys", "1"), ("NEO_CACHE_PERSISTENT", "0"), ("CUDA_CACHE_DISABLE", "1"), ("ZLUDA_LOG", "debug")];
    mode.iter()
        .chain(&device)
        .chain(&common)
        .fold(under_loader(release), |process, (name, value)| process.env(name, value))
}

/// Makes every kind of Level Zero call that the driver has, in a context that it then destroys.
fn exercise() {
    let context = get!(cuCtxCreate_v2(_, 0, 0));
    let (device, pinned, managed): (u64, *mut c_void, u64) =
        (zeroed(1 << 16), get!(cuMemAllocHost_v2(_, 1 << 16)), get!(cuMemAllocManaged(_, 1 << 16, 1)));
    let ([stream, urgent], start, stop) =
        ([0, -1].map(|priority| get!(cuStreamCreateWithPriority(_, 0, priority))), new_event(), new_event());
    let mut rows = CUDA_MEMCPY2D {
        WidthInBytes: 5,
        Height: 3,
        srcPitch: 16,
        dstPitch: 32,
        srcDevice: device,
        dstDevice: managed,
        ..Default::default()
    };
    (rows.srcMemoryType, rows.dstMemoryType) = (CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_UNIFIED);
    ok! {
        cuEventRecord(start, stream),
        cuMemcpyHtoDAsync_v2(device, pinned, 4096, stream),
        cuMemcpyHtoDAsync_v2(device, pointer(&mut 0_u64), 8, stream),
        cuMemcpy2DAsync_v2(&rows, stream),
        cuMemsetD32Async(device, 0, 100, stream),
        cuMemsetD2D16Async(device, 64, 0, 3, 5, stream),
        cuMemPrefetchAsync(managed, 4096, 0, stream),
        cuMemFreeAsync(get!(cuMemAllocAsync(_, 4096, stream)), stream),
    }
    let module = load(KERNELS);
    on_host(stream, || ());
    apply(function(module, "add"), stream, device, 1);
    ok!(cuEventRecord(stop, stream), cuStreamWaitEvent(urgent, stop, 0));
    expect!(launch(function(module, "add"), [[3, 2, 2], [16, 8, 8]], 0, urgent, &[&managed, &1_u32]), CUDA_SUCCESS);
    expect!(launch(function(module, "share"), [ONE, [64, 1, 1]], 40000, DEFAULT, &[&device]), CUDA_SUCCESS);
    expect!(launch(function(module, "step"), [ONE, ONE], 0, DEFAULT, &[]), CUDA_SUCCESS);
    expect!(launches::sum(launches::summing_kernel(1000), device, 1000, 1), CUDA_SUCCESS);
    if attribute(CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED) == 1 {
        let memory = sharing::physical_memory(sharing::DESCRIPTOR);
        ok! {
            cuIpcGetMemHandle(unused(), device),
            cuMemExportToShareableHandle(pointer(&mut 0), memory, sharing::DESCRIPTOR, 0),
            cuMemRelease(memory),
        }
    }
    if attribute(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH) == 1 {
        let meet = function(module, "meet");
        let blocks = get!(cuOccupancyMaxActiveBlocksPerMultiprocessor(_, meet, 256, 0))
            * attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
        ok!(cuLaunchCooperativeKernel(
            meet,
            blocks as u32,
            1,
            1,
            256,
            1,
            1,
            0,
            stream,
            addresses(&[&device]).as_mut_ptr()
        ));
    }
    ok!(
        cuEventSynchronize(stop),
        cuEventElapsedTime(unused(), start, stop),
        cuCtxSynchronize(),
        cuCtxDestroy_v2(context)
    );
}

const DOUBLE: &str = ".entry halve(.param .u64 p) {
    .reg .b64 %p; .reg .f64 %d;
    ld.param.u64 %p, [p]; ld.global.f64 %d, [%p]; fma.rn.f64 %d, %d, %d, %d; st.global.f64 [%p], %d;
}";

/// How a device does f64.
#[derive(PartialEq)]
enum Doubles {
    Native,
    Emulated,
    Refused,
}

fn accepted(process: Isolated, doubles: Doubles) {
    let outcome = started(process, || {
        expect!(tests::context().device_name().unwrap().contains("CPU"), false);
        expect!(
            [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, CU_DEVICE_ATTRIBUTE_CLOCK_RATE]
                .map(|which| attribute(which) > 0),
            [true; 2]
        );
        exercise();
        let status =
            launch(function(load(&format!("{HEADER}{DOUBLE}")), "halve"), [ONE, ONE], 0, DEFAULT, &[&zeroed(8)]);
        expect!(status, if doubles == Doubles::Refused { CUDA_ERROR_NOT_SUPPORTED } else { CUDA_SUCCESS });
    });
    assert_eq!(outcome.stderr.contains("-ze-fp64-gen-emu"), doubles == Doubles::Emulated, "{outcome}");
    assert_eq!(outcome.stderr.contains("kernel halve: it uses f64"), doubles == Doubles::Refused, "{outcome}");
    assert!(!outcome.stderr.contains(" returned ZE_"), "{outcome}");
}

macro_rules! devices {
    ($($test:ident: $release:ident, $family:literal, $topology:literal, $doubles:ident;)*) => {$(
        #[test]
        fn $test() {
            accepted(without_gpu(Release::$release, $family, $topology), Doubles::$doubles);
        }
    )*};
}

devices! {
    bmg: Current, "bmg", "5x4x8", Native;
    lnl: Current, "lnl-m", "2x4x8", Native;
    ptl: Current, "ptl-h", "2x6x8", Native;
    mtl: Current, "mtl-h", "2x4x16", Native;
    pvc: Current, "pvc", "8x8x8", Native;
    dg2: Current, "dg2", "8x4x16", Emulated;
    tgllp: Current, "tgllp", "1x6x16", Refused;
    dg2_old_driver: Old, "acm-g10", "8x4x16", Refused;
    tgllp_old_driver: Old, "tgllp", "1x6x16", Refused;
}

#[test]
fn a_kernel_that_spills_gets_the_large_register_file() {
    let outcome = started(without_gpu(Release::Current, "bmg", "5x4x8"), || {
        // A hundred values that are all live around a loop, in a kernel that needs whole warps.
        let each = |line: fn(u32) -> String| (0..100).map(line).collect::<String>();
        let ptx = format!(
            "{HEADER}.entry crowded(.param .u64 p, .param .u32 n) {{
                .reg .b64 %p, %o; .reg .b32 %n, %t; .reg .f32 %f<100>; .reg .pred %more;
                ld.param.u64 %p, [p]; ld.param.u32 %n, [n]; mov.u32 %t, %tid.x; mul.wide.u32 %o, %t, 4; add.u64 %p, %p, %o;
                {} again: {} shfl.sync.bfly.b32 %f0, %f0, 1, 31, -1;
                sub.u32 %n, %n, 1; setp.ne.u32 %more, %n, 0; @%more bra again; {}
            }}",
            each(|i| format!("ld.global.f32 %f{i}, [%p+{}];", 1024 * i)),
            each(|i| format!("fma.rn.f32 %f{i}, %f{i}, %f{}, %f{};", (i + 1) % 100, (i + 37) % 100)),
            each(|i| format!("st.global.f32 [%p+{}], %f{i};", 1024 * i)),
        );
        expect!(
            launch(function(load(&ptx), "crowded"), [ONE, [256, 1, 1]], 0, DEFAULT, &[&zeroed(1 << 17), &9_u32]),
            CUDA_SUCCESS
        );
    });
    assert!(outcome.stderr.contains("kernel crowded has the large register file"), "{outcome}");
}

#[test]
fn the_cpu_driver_passes_the_loaders_checks_and_leaks_nothing() {
    let leaks = |rounds: u32| {
        let driver = tests::library().with_file_name("liblevel_zero_cpu.so");
        let process = under_loader(Release::Current)
            .env("ZE_ENABLE_ALT_DRIVERS", driver)
            .env("ZEL_ENABLE_BASIC_LEAK_CHECKER", "1");
        let outcome = started(process.env("ROUNDS", rounds.to_string()), || {
            (0..std::env::var("ROUNDS").unwrap().parse().unwrap()).for_each(|_: u32| exercise());
        });
        assert!(outcome.stderr.contains("zeModuleCreate") && !outcome.stderr.contains("zluda:"), "{outcome}");
        outcome.stderr.lines().filter_map(|line| Some(line.split_once("LEAK")?.1.to_owned())).collect::<Vec<_>>()
    };
    // What a device keeps for all its contexts is never freed, and must not grow.
    assert_eq!(leaks(1), leaks(4));
}
