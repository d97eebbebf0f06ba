//! The driver API, through its C functions. Tests that do not ask [`ours`] hold on NVIDIA's driver too.
//!
//! The macros hide `unsafe`: each test passes pointers to its own values, or ones that the driver has to refuse.

/// Calls a driver function, and gives its status.
macro_rules! call {
    ($name:ident($($argument:expr),* $(,)?)) => {{
        #[allow(unused_unsafe)]
        let status = unsafe { tests::cu().$name($($argument),*) };
        status
    }};
}

macro_rules! ok {
    ($($name:ident $arguments:tt),+ $(,)?) => {{
        $(assert_eq!(call!($name $arguments), CUDA_SUCCESS, stringify!($name));)+
    }};
}

/// Calls a function that gives a result through the argument written `_`, which is the first or the last.
macro_rules! get {
    ($name:ident(_ $(, $argument:expr)*)) => {{
        let mut result = Default::default();
        ok!($name(&mut result $(, $argument)*));
        result
    }};
    ($name:ident($($argument:expr),*; _)) => {{
        let mut result = Default::default();
        ok!($name($($argument,)* &mut result));
        result
    }};
}

/// Like `assert_eq!`, but the test goes on, so that one run on another driver shows every difference.
macro_rules! expect {
    ($actual:expr, $expected:expr) => {
        match (&$actual, &$expected) {
            (actual, expected) if actual != expected => {
                super::differ(format_args!("{}:{}: {actual:?}, expected {expected:?}", file!(), line!()))
            }
            _ => {}
        }
    };
}

/// Expects each call to give the status after its arrow.
macro_rules! statuses {
    ($($name:ident $arguments:tt => $status:expr),+ $(,)?) => {{
        $(match (call!($name $arguments), $status) {
            (actual, expected) if actual != expected => super::differ(format_args!(
                "{}:{}: {}{}: {actual:?}, expected {expected:?}", file!(), line!(), stringify!($name), stringify!($arguments)
            )),
            _ => {}
        })+
    }};
}

mod arrays;
mod cache;
mod capture;
mod code;
mod conditionals;
mod contexts;
mod copies;
mod cudart;
mod graphs;
mod intel_gpu;
mod launches;
mod memory;
mod nvml;
mod pools;
mod references;
mod robustness;
mod sharing;
mod start;
mod streams;
mod strict;

use std::ffi::{CStr, CString};
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use cuda_api::*;
use tests::{Argument, Isolated, Limits, Outcome};

const KERNELS: &str = include_str!("kernels.ptx");
const HEADER: &str = ".version 7.0\n.target sm_75\n.address_size 64\n";
const DEFAULT: CUstream = CUstream(0);
const ONE: [u32; 3] = [1; 3];

static DIFFERED: AtomicBool = AtomicBool::new(false);

fn differ(message: std::fmt::Arguments) {
    eprintln!("DIFFERS {message}");
    DIFFERED.store(true, SeqCst);
}

/// Runs `body` in a process of its own, before `cuInit`.
fn cold(process: Isolated, body: impl FnOnce()) -> Outcome {
    process.run(|| {
        body();
        assert!(!DIFFERED.load(SeqCst));
    })
}

/// Runs `body` in a process of its own, with the primary context current.
fn started(process: Isolated, body: impl FnOnce()) -> Outcome {
    cold(process, || {
        tests::context();
        body();
    })
}

fn fresh(body: impl FnOnce()) -> Outcome {
    started(Isolated::default(), body)
}

/// For tests of what only our driver promises. On NVIDIA's they say that they do not apply.
fn ours() -> bool {
    if tests::on_nvidia() {
        eprintln!("{} is about our driver only", thread::current().name().unwrap_or_default());
    }
    !tests::on_nvidia()
}

fn text(text: &str) -> CString {
    CString::new(text).unwrap()
}

/// For a result that the test does not want.
fn unused<T: Default>() -> *mut T {
    Box::leak(Box::default())
}

fn pointer<T: ?Sized>(value: &mut T) -> *mut c_void {
    std::ptr::from_mut(value).cast()
}

fn load(ptx: &str) -> CUmodule {
    get!(cuModuleLoadData(_, text(ptx).as_ptr().cast()))
}

fn function(module: CUmodule, name: &str) -> CUfunction {
    get!(cuModuleGetFunction(_, module, text(name).as_ptr()))
}

/// One of `kernels.ptx`, from a new module.
fn kernel(name: &str) -> CUfunction {
    function(load(KERNELS), name)
}

fn addresses(arguments: &[&dyn Argument]) -> Vec<*mut c_void> {
    arguments.iter().map(|argument| argument.bytes().as_ptr() as _).collect()
}

fn launch(kernel: CUfunction, shape: [[u32; 3]; 2], shared: u32, stream: CUstream, with: &[&dyn Argument]) -> CUresult {
    let [[gx, gy, gz], [bx, by, bz]] = shape;
    call!(cuLaunchKernel(kernel, gx, gy, gz, bx, by, bz, shared, stream, addresses(with).as_mut_ptr(), null_mut()))
}

/// Launches one thread of `add` or `digit`.
#[track_caller]
fn apply(kernel: CUfunction, stream: CUstream, word: u64, value: u32) {
    assert_eq!(launch(kernel, [ONE, ONE], 0, stream, &[&word, &value]), CUDA_SUCCESS);
}

fn upload(bytes: &[u8]) -> u64 {
    let address = get!(cuMemAlloc_v2(_, bytes.len()));
    ok!(cuMemcpyHtoD_v2(address, bytes.as_ptr().cast(), bytes.len()), cuStreamSynchronize(DEFAULT));
    address
}

fn zeroed(size: usize) -> u64 {
    upload(&vec![0; size])
}

fn download(address: u64, size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    ok!(cuCtxSynchronize(), cuMemcpyDtoH_v2(bytes.as_mut_ptr().cast(), address, size));
    bytes
}

fn words<const N: usize>(address: u64) -> [u32; N] {
    let bytes = download(address, 4 * N);
    std::array::from_fn(|index| u32::from_le_bytes(bytes.as_chunks().0[index]))
}

fn word(address: u64) -> u32 {
    words::<1>(address)[0]
}

/// A word of memory that the host can reach.
fn host_word(address: u64) -> &'static AtomicU32 {
    // SAFETY: tests pass the address of an aligned word that they keep.
    unsafe { AtomicU32::from_ptr(address as _) }
}

fn new_stream() -> CUstream {
    get!(cuStreamCreate(_, CU_STREAM_NON_BLOCKING))
}

fn new_event() -> CUevent {
    get!(cuEventCreate(_, 0))
}

fn attribute(which: CUdevice_attribute) -> i32 {
    get!(cuDeviceGetAttribute(_, which, 0))
}

/// A C callback and its argument that run `action`.
fn callback<F: Fn() + Send + 'static>(action: F) -> (CUhostFn, *mut c_void) {
    unsafe extern "C" fn run<F: Fn()>(action: *mut c_void) {
        // SAFETY: it is the leaked closure.
        unsafe { (*action.cast::<F>())() }
    }
    (Some(run::<F>), Box::into_raw(Box::new(action)).cast())
}

fn on_host(stream: CUstream, action: impl Fn() + Send + 'static) {
    let (function, data) = callback(action);
    ok!(cuLaunchHostFunc(stream, function, data));
}

/// Whether `condition` comes to hold within a minute.
fn eventually(condition: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !condition() && start.elapsed() < Duration::from_secs(60) {
        thread::sleep(Duration::from_millis(1));
    }
    condition()
}

/// Holds a stream back until it is opened.
struct Gate(&'static AtomicBool);

impl Gate {
    fn on(stream: CUstream) -> Self {
        let open: &AtomicBool = Box::leak(Box::default());
        on_host(stream, move || expect_gate(eventually(|| open.load(SeqCst))));
        Self(open)
    }

    fn open(self) {
        self.0.store(true, SeqCst);
    }
}

fn expect_gate(opened: bool) {
    if !opened {
        differ(format_args!("a call blocked behind a gate"));
    }
}
