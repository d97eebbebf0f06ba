//! The part of NVML, NVIDIA's management library, that compute programs ask for. `libnvidia-ml.so.1` is another name
//! for this library.
//!
//! As with NVIDIA's, it lists every device whatever `CUDA_VISIBLE_DEVICES` says, and does not start CUDA: programs
//! use it to choose that variable.
#![allow(non_snake_case)]

use crate::abi::c_text;
use crate::prelude::*;
use crate::{driver, logging, os, settings};
use std::ffi::CStr;

/// The oldest of NVIDIA's driver branches that runs CUDA 13 programs, which compare it with their minimum.
const DRIVER_RELEASE: &str = "580.00.00";

#[derive(Clone, Copy)]
enum Failure {
    Uninitialised = 1,
    InvalidArgument = 2,
    Unsupported = 3,
    NoSuchDevice = 6,
    TooSmall = 7,
    NoDriver = 9,
    WrongVersion = 25,
}
use Failure::*;

type Answer<T = ()> = std::result::Result<T, Failure>;

static DEVICES: OnceLock<Option<Vec<ze::Device>>> = OnceLock::new();
static USERS: AtomicU32 = AtomicU32::new(0);

/// A device's index plus one.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Handle(usize);

#[repr(C)]
struct PciInfo {
    short_id: [c_char; 16],
    address: [u32; 3],
    model_and_vendor: u32,
    subsystem: u32,
}

#[repr(C)]
struct PciInfoV3 {
    start: PciInfo,
    long_id: [c_char; 32],
}

#[repr(C)]
struct MemoryV2 {
    version: u32,
    total: u64,
    reserved: u64,
    free: u64,
    used: u64,
}

fn devices() -> Answer<&'static [ze::Device]> {
    DEVICES.get().and_then(Option::as_deref).filter(|_| USERS.load(Relaxed) > 0).ok_or(Uninitialised)
}

fn properties(handle: Handle) -> Answer<&'static ze::Properties> {
    Ok(&devices()?.get(handle.0.wrapping_sub(1)).ok_or(InvalidArgument)?.properties)
}

fn find(wanted: impl Fn(&ze::Properties) -> bool) -> Answer<Handle> {
    devices()?.iter().position(|device| wanted(&device.properties)).map(|index| Handle(index + 1)).ok_or(NoSuchDevice)
}

fn start() -> Answer {
    logging::start();
    let search = || ze::Driver::find(settings::device_kind()).inspect_err(|cause| log::error!("{cause}")).ok();
    DEVICES.get_or_init(|| Some(os::on_own_thread(search).ok()??.devices)).as_ref().ok_or(NoDriver)?;
    USERS.fetch_add(1, Relaxed);
    Ok(())
}

fn give<T>(out: Option<&mut T>, value: T) -> Answer {
    out.map(|out| *out = value).ok_or(InvalidArgument)
}

/// # Safety
/// `out` is null or has room for `size` bytes.
unsafe fn give_text(out: *mut c_char, size: u32, text: &str) -> Answer {
    if !out.is_null() && text.len() >= size as usize {
        return Err(TooSmall);
    }
    // SAFETY: by this function's contract.
    unsafe { c_text(out, size as usize, text) }.map(drop).map_err(|_| InvalidArgument)
}

/// # Safety
/// `text` is null or ends in a NUL.
unsafe fn read_text(text: Option<&c_char>) -> Answer<&str> {
    // SAFETY: by this function's contract.
    text.and_then(|text| unsafe { CStr::from_ptr(text) }.to_str().ok()).ok_or(InvalidArgument)
}

fn uuid(device: &ze::Properties) -> String {
    let hex = format!("{:032x}", u128::from_be_bytes(device.uuid));
    format!("GPU-{}-{}-{}-{}-{}", &hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..])
}

fn pci_id<const SIZE: usize>(device: &ze::Properties, domain_digits: usize) -> [c_char; SIZE] {
    let [domain, bus, slot] = device.pci;
    let text = format!("{domain:0domain_digits$X}:{bus:02X}:{slot:02X}.0");
    std::array::from_fn(|i| text.bytes().take(SIZE - 1).nth(i).unwrap_or(0) as c_char)
}

fn pci_info(device: &ze::Properties) -> PciInfo {
    let model_and_vendor = device.model << 16 | device.vendor;
    PciInfo { short_id: pci_id(device, 4), address: device.pci, model_and_vendor, subsystem: 0 }
}

/// Total, free and used bytes. Level Zero does not say what other processes hold.
fn memory(device: &ze::Properties) -> [u64; 3] {
    let started = driver::devices().unwrap_or_default().iter().find(|ours| ours.properties().uuid == device.uuid);
    let used = started.map_or(0, |ours| ours.allocated_bytes.load(Relaxed)).min(device.memory_bytes);
    [device.memory_bytes, device.memory_bytes - used, used]
}

/// Exports a function under each of its names.
macro_rules! exports {
    ($($($name:ident)|+: $parameters:tt $body:block)*) => { $($(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name $parameters -> u32 {
            let answer = || -> Answer { $body };
            answer().map_or_else(|failure| failure as u32, |()| 0)
        }
    )+)* };
}

// SAFETY: the application follows NVML's rules for the pointers that it passes.
exports! {
    nvmlInit | nvmlInit_v2 | nvmlInitWithFlags: () { start() }
    nvmlShutdown: () {
        USERS.fetch_update(Relaxed, Relaxed, |users| users.checked_sub(1)).map(drop).map_err(|_| Uninitialised)
    }
    nvmlSystemGetCudaDriverVersion | nvmlSystemGetCudaDriverVersion_v2: (out: Option<&mut i32>) {
        give(out, driver::VERSION)
    }
    nvmlSystemGetDriverVersion: (out: *mut c_char, size: u32) {
        devices().and_then(|_| unsafe { give_text(out, size, DRIVER_RELEASE) })
    }
    nvmlSystemGetNVMLVersion: (out: *mut c_char, size: u32) {
        unsafe { give_text(out, size, &format!("{}.{DRIVER_RELEASE}", driver::VERSION / 1000)) }
    }

    nvmlDeviceGetCount | nvmlDeviceGetCount_v2: (out: Option<&mut u32>) { give(out, devices()?.len() as u32) }
    nvmlDeviceGetHandleByIndex | nvmlDeviceGetHandleByIndex_v2: (index: u32, out: Option<&mut Handle>) {
        let handle = Handle(index as usize + 1);
        properties(handle).and_then(|_| give(out, handle))
    }
    nvmlDeviceGetHandleByUUID: (text: Option<&c_char>, out: Option<&mut Handle>) {
        let wanted = unsafe { read_text(text) }?;
        give(out, find(|device| uuid(device).eq_ignore_ascii_case(wanted))?)
    }
    nvmlDeviceGetHandleByPciBusId | nvmlDeviceGetHandleByPciBusId_v2: (text: Option<&c_char>, out: Option<&mut Handle>) {
        let wanted = crate::device::pci_address(unsafe { read_text(text) }?).ok_or(InvalidArgument)?;
        give(out, find(|device| device.pci == wanted)?)
    }
    nvmlDeviceGetIndex | nvmlDeviceGetMinorNumber: (device: Handle, out: Option<&mut u32>) {
        properties(device).and_then(|_| give(out, device.0 as u32 - 1))
    }

    nvmlDeviceGetName: (device: Handle, out: *mut c_char, size: u32) {
        unsafe { give_text(out, size, &properties(device)?.name) }
    }
    nvmlDeviceGetUUID: (device: Handle, out: *mut c_char, size: u32) {
        unsafe { give_text(out, size, &uuid(properties(device)?)) }
    }
    nvmlDeviceGetPciInfo | nvmlDeviceGetPciInfo_v2: (device: Handle, out: Option<&mut PciInfo>) {
        give(out, pci_info(properties(device)?))
    }
    nvmlDeviceGetPciInfo_v3: (device: Handle, out: Option<&mut PciInfoV3>) {
        let device = properties(device)?;
        give(out, PciInfoV3 { start: pci_info(device), long_id: pci_id(device, 8) })
    }
    nvmlDeviceGetCudaComputeCapability: (device: Handle, major: Option<&mut u32>, minor: Option<&mut u32>) {
        let architecture = properties(device).map(|_| settings::architecture())?;
        give(major, architecture / 10).and(give(minor, architecture % 10))
    }
    nvmlDeviceGetComputeMode: (device: Handle, out: Option<&mut u32>) {
        const SHARED_BY_ALL: u32 = 0;
        properties(device).and_then(|_| give(out, SHARED_BY_ALL))
    }
    nvmlDeviceGetMemoryInfo: (device: Handle, out: Option<&mut [u64; 3]>) { give(out, memory(properties(device)?)) }
    nvmlDeviceGetMemoryInfo_v2: (device: Handle, out: Option<&mut MemoryV2>) {
        let ([total, free, used], version) = (memory(properties(device)?), 2 << 24 | size_of::<MemoryV2>() as u32);
        match out {
            Some(out) if out.version != version => Err(WrongVersion),
            out => give(out, MemoryV2 { version, total, reserved: 0, free, used }),
        }
    }
    nvmlDeviceGetMaxClockInfo: (device: Handle, clock: u32, out: Option<&mut u32>) {
        let device = properties(device)?;
        // Graphics, multiprocessor, memory and video.
        let clocks = [device.clock_megahertz, device.clock_megahertz, device.memory_megahertz, 0];
        match *clocks.get(clock as usize).ok_or(InvalidArgument)? {
            0 => Err(Unsupported),
            megahertz => give(out, megahertz),
        }
    }

    // We read no sensors, and the rest is about NVIDIA's hardware. Any arguments after the device are left alone.
    nvmlDeviceGetArchitecture | nvmlDeviceGetBrand | nvmlDeviceGetClockInfo | nvmlDeviceGetComputeRunningProcesses
    | nvmlDeviceGetComputeRunningProcesses_v2 | nvmlDeviceGetComputeRunningProcesses_v3 | nvmlDeviceGetCpuAffinity
    | nvmlDeviceGetCurrPcieLinkGeneration | nvmlDeviceGetCurrPcieLinkWidth | nvmlDeviceGetCurrentClocksEventReasons
    | nvmlDeviceGetCurrentClocksThrottleReasons | nvmlDeviceGetEnforcedPowerLimit | nvmlDeviceGetFanSpeed
    | nvmlDeviceGetMigMode | nvmlDeviceGetNvLinkState | nvmlDeviceGetPerformanceState | nvmlDeviceGetPersistenceMode
    | nvmlDeviceGetPowerManagementLimit | nvmlDeviceGetPowerUsage | nvmlDeviceGetSerial
    | nvmlDeviceGetSupportedClocksThrottleReasons | nvmlDeviceGetTemperature | nvmlDeviceGetTemperatureThreshold
    | nvmlDeviceGetTemperatureV | nvmlDeviceGetUtilizationRates: (device: Handle) {
        properties(device).and(Err(Unsupported))
    }
}

#[unsafe(no_mangle)]
extern "C" fn nvmlErrorString(code: u32) -> *const c_char {
    const TEXTS: [(Failure, &CStr); 7] = [
        (Uninitialised, c"Uninitialized"),
        (InvalidArgument, c"Invalid Argument"),
        (Unsupported, c"Not Supported"),
        (NoSuchDevice, c"Not Found"),
        (TooSmall, c"Insufficient Size"),
        (NoDriver, c"Driver Not Loaded"),
        (WrongVersion, c"Argument Version Mismatch"),
    ];
    let other = if code == 0 { c"Success" } else { c"Unknown Error" };
    TEXTS.iter().find(|(failure, _)| *failure as u32 == code).map_or(other, |(_, text)| text).as_ptr()
}
