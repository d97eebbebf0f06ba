//! Before and at `cuInit`: versions, names, look-ups and devices.

use super::*;

#[test]
fn little_works_before_init() {
    cold(Isolated::default(), || {
        expect!(get!(cuDriverGetVersion(_)) >= 13000, true);
        statuses! {
            cuDeviceGetCount(unused()) => CUDA_ERROR_NOT_INITIALIZED,
            cuMemAlloc_v2(unused(), 4) => CUDA_ERROR_NOT_INITIALIZED,
            cuInit(1) => CUDA_ERROR_INVALID_VALUE,
            cuInit(0) => CUDA_SUCCESS,
            cuInit(0) => CUDA_SUCCESS,
            cuMemAlloc_v2(unused(), 4) => CUDA_ERROR_INVALID_CONTEXT,
            cuCtxSynchronize() => CUDA_ERROR_INVALID_CONTEXT,
            cuCtxGetDevice(unused()) => CUDA_ERROR_INVALID_CONTEXT,
            cuStreamCreate(unused(), 0) => CUDA_ERROR_INVALID_CONTEXT,
            cuCtxPopCurrent_v2(unused()) => CUDA_ERROR_INVALID_CONTEXT,
        }
        expect!(get!(cuCtxGetCurrent(_)), CUcontext(0));
    });
}

#[test]
fn errors_have_names_and_descriptions() {
    // SAFETY: the driver's texts are NUL-terminated and last for good.
    let read = |text: *const c_char| unsafe { CStr::from_ptr(text) }.to_str().unwrap();
    for code in [0, 1, 2, 201, 209, 218, 400, 500, 600, 700, 801, 900].map(CUresult) {
        assert_eq!(Some(read(get!(cuGetErrorName(code; _)))), code.name());
        assert!(!read(get!(cuGetErrorString(code; _))).is_empty());
    }
    assert_eq!(read(get!(cuGetErrorString(CUDA_ERROR_OUT_OF_MEMORY; _))), "out of memory");
    let mut name = c"untouched".as_ptr();
    assert_eq!((call!(cuGetErrorName(CUresult(12345), &mut name)), name), (CUDA_ERROR_INVALID_VALUE, null()));
}

fn look_up(name: &str, version: i32, flags: u64) -> (*mut c_void, CUdriverProcAddressQueryResult) {
    let (mut address, mut status) = Default::default();
    ok!(cuGetProcAddress_v2(text(name).as_ptr(), &mut address, version, flags, &mut status));
    (address, status)
}

#[test]
fn look_ups_honour_the_version() {
    fresh(|| {
        expect!(look_up("cuNothing", 12000, 0), (null_mut(), CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND));
        expect!(look_up("cuGraphCreate", 9000, 0), (null_mut(), CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT));
        expect!(look_up("cuCtxCreate", 11040, 0).0 == look_up("cuCtxCreate", 11000, 0).0, false);
        expect!(look_up("cuLaunchKernel", 12000, 2).0 == look_up("cuLaunchKernel", 12000, 0).0, false);
        // SAFETY: this is the signature of that version.
        let allocate: extern "C" fn(&mut u64, usize) -> CUresult =
            unsafe { std::mem::transmute(look_up("cuMemAlloc", 12000, 0).0) };
        let mut address = 0;
        expect!((allocate(&mut address, 8), call!(cuMemFree_v2(address))), (CUDA_SUCCESS, CUDA_SUCCESS));
    });
}

#[test]
fn every_entry_point_is_exported_and_found() {
    for entry in ENTRY_POINTS.iter().filter(|_| !tests::on_nvidia()) {
        // SAFETY: the symbol is only read as an address.
        let exported = unsafe { tests::cu().library().get::<*mut c_void>(entry.symbol.as_bytes()) }.unwrap();
        assert_eq!(look_up(entry.name, entry.version, 2 * u64::from(entry.per_thread)).0, *exported, "{entry:?}");
    }
    assert!(!look_up("cuInit", 2000, 0).0.is_null());
}

#[test]
fn a_missing_function_says_its_name_once() {
    if ours() {
        let outcome = fresh(|| (0..2).for_each(|_| statuses!(cuGLInit() => CUDA_ERROR_NOT_SUPPORTED)));
        let ours: Vec<_> = outcome.stderr.lines().filter(|line| line.starts_with("zluda")).collect();
        assert_eq!(ours, ["zluda: cuGLInit is not implemented"]);
    }
}

#[test]
fn devices_describe_themselves() {
    fresh(|| {
        statuses! {
            cuDeviceGet(unused(), 99) => CUDA_ERROR_INVALID_DEVICE,
            cuDeviceGet(unused(), -1) => CUDA_ERROR_INVALID_DEVICE,
            cuDeviceGetCount(null_mut()) => CUDA_ERROR_INVALID_VALUE,
            cuDeviceGetAttribute(unused(), CUdevice_attribute(9999), 0) => CUDA_ERROR_INVALID_VALUE,
            cuDeviceGetByPCIBusId(unused(), c"7fff:fe:1f.0".as_ptr()) => CUDA_ERROR_INVALID_DEVICE,
        }
        let all: Vec<i32> = (1..130).map(|id| attribute(CUdevice_attribute(id))).collect();
        expect!(all[..10], [1024, 1024, 1024, 64, i32::MAX, 65535, 65535, 49152, 65536, 32]);
        expect!([CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY].map(attribute), [1, 1]);
        let (mut name, mut bus) = ([-1; 8], [0; 16]);
        ok!(cuDeviceGetName(name.as_mut_ptr(), 4, 0), cuDeviceGetPCIBusId(bus.as_mut_ptr(), 16, 0));
        expect!(name[4], -1);
        expect!(get!(cuDeviceGetByPCIBusId(_, bus.as_ptr())), 0);
    });
}

#[test]
fn the_compute_capability_is_a_known_one_and_can_be_changed() {
    for (setting, expected) in [("", "8.0"), ("8.6", "8.6"), ("fast", "8.0")].into_iter().filter(|_| ours()) {
        let outcome = started(Isolated::default().env("ZLUDA_COMPUTE_CAPABILITY", setting), || {
            let (mut major, mut minor) = (0, 0);
            ok!(cuDeviceComputeCapability(&mut major, &mut minor, 0));
            expect!(
                [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR]
                    .map(attribute),
                [major, minor]
            );
            println!("<{major}.{minor}>");
        });
        assert!(outcome.stdout.contains(&format!("<{expected}>")), "{outcome}");
        assert_eq!(outcome.stderr.contains("ignoring ZLUDA_COMPUTE_CAPABILITY"), setting == "fast");
    }
}

#[test]
fn visible_devices_choose_and_order() {
    let cases = [
        ("2,0", "[2, 0]"),
        ("1,7,0", "[1]"),
        ("GPU-6c657665-6c5f-7a65-726f-5f6370750002", "[2]"),
        ("GPU-6c65", "CUDA_ERROR_NO_DEVICE"),
        ("", "CUDA_ERROR_NO_DEVICE"),
        ("-1", "CUDA_ERROR_NO_DEVICE"),
        ("0,0", "CUDA_ERROR_INVALID_DEVICE"),
    ];
    for (list, expected) in cases.into_iter().filter(|_| ours()) {
        let process = Isolated::default().env("ZLUDA_DEVICE", "cpu").env("ZLUDA_CPU_DEVICES", "3");
        let outcome = cold(process.env("CUDA_VISIBLE_DEVICES", list), || match call!(cuInit(0)) {
            CUDA_SUCCESS => {
                let bus = |device| get!(cuDeviceGetAttribute(_, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, device));
                println!("{:?}", (0..get!(cuDeviceGetCount(_))).map(bus).collect::<Vec<i32>>());
            }
            error => println!("{error:?}"),
        });
        assert!(outcome.stdout.contains(expected), "{list}: {outcome}");
    }
}

#[test]
fn with_no_device_init_names_the_cure() {
    if ours() {
        let empty = tempfile::tempdir().unwrap();
        let process = Isolated::default().env("ZLUDA_DEVICE", "cpu").env("XDG_DATA_HOME", empty.path());
        let outcome = cold(process, || statuses!(cuInit(0) => CUDA_ERROR_NO_DEVICE));
        assert!(outcome.stderr.contains("`zluda setup`"), "{outcome}");
    }
}

#[test]
fn errors_reach_the_log_and_its_callbacks() {
    static HEARD: AtomicU32 = AtomicU32::new(0);
    unsafe extern "C" fn hear(_: *mut c_void, level: CUlogLevel, _: *mut c_char, _: usize) {
        HEARD.fetch_add((level == CU_LOG_LEVEL_ERROR).into(), SeqCst);
    }
    if ours() {
        started(Isolated::default().env("ZLUDA_LOG", "off"), || {
            let fail =
                |name: &str| tests::context().load(&format!("{HEADER}.entry k() {{ mov.u32 {name}, 1; }}")).err();
            fail("%early");
            let (mut place, callback) =
                (get!(cuLogsCurrent(_, 0)), get!(cuLogsRegisterCallback(Some(hear), null_mut(); _)));
            fail("%late");
            ok!(cuLogsUnregisterCallback(callback));
            fail("%last");
            let mut dump = || {
                let (mut bytes, mut size) = ([0_u8; 4096], 4096);
                ok!(cuLogsDumpToMemory(&mut place, bytes.as_mut_ptr().cast(), &mut size, 0));
                ["%early", "%late", "%last"].map(|name| String::from_utf8_lossy(&bytes[..size]).contains(name))
            };
            expect!((dump(), dump(), HEARD.load(SeqCst)), ([false, true, true], [false; 3], 1));
        });
    }
}

#[test]
#[cfg(unix)]
fn a_forked_child_is_refused() {
    fresh(|| {
        // SAFETY: the child makes two calls that take no lock, and leaves without unwinding.
        let status = unsafe {
            let (child, mut status) = (libc::fork(), -1);
            if child == 0 {
                libc::_exit(([call!(cuInit(0)), call!(cuCtxSynchronize())] != [CUDA_ERROR_NOT_INITIALIZED; 2]).into());
            }
            libc::waitpid(child, &mut status, 0);
            status
        };
        expect!((status, call!(cuCtxSynchronize())), (0, CUDA_SUCCESS));
    });
}

#[test]
fn absent_features_get_nvidias_answers() {
    extern "C" fn notified(_: *mut CUasyncNotificationInfo, _: *mut c_void, _: CUasyncCallbackHandle) {}
    started(Isolated::default().env("ZLUDA_LOG", "off"), || {
        let (library, mut subscription) = (code::library(KERNELS), Default::default());
        let mut array = CUarrayMapInfo { resourceType: CU_RESOURCE_TYPE_ARRAY, deviceBitMask: 1, ..Default::default() };
        let shape = CUDA_ARRAY_DESCRIPTOR { Width: 4, Height: 4, Format: CU_AD_FORMAT_FLOAT, NumChannels: 1 };
        (array.resource.array, array.memOperationType) =
            (get!(cuArrayCreate_v2(_, &shape)), CU_MEM_OPERATION_TYPE_UNMAP);
        expect!(attribute(CU_DEVICE_ATTRIBUTE_MEM_DECOMPRESS_ALGORITHM_MASK), 0);
        statuses! {
            cuMemBatchDecompressAsync(unused(), 1, 0, unused(), DEFAULT) => CUDA_ERROR_NOT_SUPPORTED,
            cuProfilerInitialize(c"in".as_ptr(), c"out".as_ptr(), 0) => CUDA_ERROR_NOT_SUPPORTED,
            cuDeviceGetLuid(unused::<[c_char; 8]>().cast(), unused(), 0) => CUDA_ERROR_NOT_SUPPORTED,
            cuMemMapArrayAsync(&mut array, 1, DEFAULT) => CUDA_ERROR_INVALID_VALUE,
            cuLibraryGetUnifiedFunction(unused(), library, c"add".as_ptr()) => CUDA_ERROR_INVALID_VALUE,
            cuDeviceRegisterAsyncNotification(0, None, null_mut(), &mut subscription) => CUDA_ERROR_INVALID_VALUE,
            cuDeviceRegisterAsyncNotification(0, Some(notified), null_mut(), &mut subscription) => CUDA_SUCCESS,
            cuDeviceUnregisterAsyncNotification(0, subscription) => CUDA_SUCCESS,
        }
    });
}

#[test]
fn an_unknown_export_table_is_logged_by_its_identifier() {
    if ours() {
        let outcome = started(Isolated::default().env("ZLUDA_LOG", "debug"), || {
            statuses!(cuGetExportTable(unused(), &CUuuid { bytes: [0x5a; 16] }) => CUDA_ERROR_INVALID_VALUE);
        });
        assert!(outcome.stderr.contains(&"5a".repeat(16)), "{outcome}");
    }
}

#[test]
fn the_library_has_no_unresolved_symbol() {
    cold(Isolated::default(), || {
        // SAFETY: the path is that of a CUDA driver.
        let library = unsafe { libc::dlopen(text(tests::library().to_str().unwrap()).as_ptr(), libc::RTLD_NOW) };
        expect!(library.is_null(), false);
    });
}
