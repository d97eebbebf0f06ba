//! The driver, its devices and their properties.

use crate::opencl::{self, runtime};
use crate::{Result, put, put_list, strict};
use level_zero_sys::*;
use opencl_sys::*;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;
use std::time::Instant;

/// What differs between the CPU's own description and the GPUs that [`strict`] imitates.
#[derive(Clone, Copy)]
pub struct Limits {
    pub api_version: ze_api_version_t,
    pub generation: (u32, u32),
    pub group_size: u32,
    pub sub_group_size: u32,
    pub shared_bytes: u32,
    pub argument_bytes: u32,
    pub allocation_bytes: u64,
    pub f64: bool,
    pub timestamp_bits: u32,
}

const CPU: Limits = Limits {
    api_version: ZE_API_VERSION_1_7,
    generation: (0, 0),
    group_size: 8192,
    sub_group_size: 64,
    shared_bytes: 256 << 10,
    argument_bytes: 3840,
    allocation_bytes: u64::MAX,
    f64: true,
    timestamp_bits: 64,
};

pub fn limits() -> Limits {
    strict::gpu().unwrap_or(CPU)
}

pub fn memory_bytes() -> Result<u64> {
    static BYTES: LazyLock<Result<u64>> = LazyLock::new(|| runtime().number(CL_DEVICE_GLOBAL_MEM_SIZE));
    *BYTES
}

pub fn threads() -> Result<u32> {
    static THREADS: LazyLock<Result<u32>> = LazyLock::new(|| runtime().number(CL_DEVICE_MAX_COMPUTE_UNITS));
    *THREADS
}

const TICKS_PER_SECOND: u64 = 20_000_000;

/// The device's clock. It wraps 50 ms after its first reading, so that callers who forget wrapping find out.
pub fn ticks() -> u64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    let ticks = (START.elapsed().as_nanos() / u128::from(1_000_000_000 / TICKS_PER_SECOND)) as u64;
    ticks.wrapping_sub(TICKS_PER_SECOND / 20) & u64::MAX >> (64 - limits().timestamp_bits)
}

fn c_text<const N: usize>(text: &str) -> [c_char; N] {
    std::array::from_fn(|i| if i + 1 < N { text.as_bytes().get(i).map_or(0, |&byte| byte as c_char) } else { 0 })
}

/// The structure of type `tag` in the chain that starts at `next`.
pub unsafe fn chained<T>(mut next: *const c_void, tag: ze_structure_type_t) -> Option<*mut T> {
    #[repr(C)]
    struct Link(ze_structure_type_t, *const c_void);
    while let Some(link) = unsafe { next.cast::<Link>().as_ref() } {
        if link.0 == tag {
            return Some(next.cast_mut().cast());
        }
        next = link.1;
    }
    None
}

/// The runtime gives the processor's, even when it has been told to compile for an older one.
fn vector_lanes() -> Result<u32> {
    let most = match std::env::var("CL_CONFIG_CPU_TARGET_ARCH").as_deref() {
        Ok("corei7") => 4,
        Ok("corei7-avx" | "core-avx2") => 8,
        _ => u32::MAX,
    };
    Ok(most.min(runtime().number(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT)?))
}

pub unsafe fn zeInit(_: ze_init_flags_t) -> Result {
    opencl::start()
}

pub unsafe fn zeInitDrivers(
    count: *mut u32,
    drivers: *mut ze_driver_handle_t,
    _: *mut ze_init_driver_type_desc_t,
) -> Result {
    opencl::start()?;
    unsafe { zeDriverGet(count, drivers) }
}

/// Newer loaders may read the first words behind a handle, so even those that mean nothing are addresses.
static IDENTITIES: [[usize; 4]; 16] = [[0; 4]; 16];

fn identity<H: From<usize>>(index: usize) -> H {
    (IDENTITIES[index].as_ptr() as usize).into()
}

fn ordinal(device: ze_device_handle_t) -> usize {
    (device.0 - identity::<usize>(1)) / size_of_val(&IDENTITIES[0])
}

pub unsafe fn zeDriverGet(count: *mut u32, drivers: *mut ze_driver_handle_t) -> Result {
    unsafe { put_list(count, drivers, &[identity(0)]) }
}

pub unsafe fn zeDriverGetApiVersion(_: ze_driver_handle_t, version: *mut ze_api_version_t) -> Result {
    unsafe { put(version, limits().api_version) }
}

pub unsafe fn zeDriverGetProperties(_: ze_driver_handle_t, properties: *mut ze_driver_properties_t) -> Result {
    // Native binaries depend on the runtime's version, the processor, and the runtime's own settings.
    let mut build = DefaultHasher::new();
    (runtime().text(CL_DRIVER_VERSION)?, runtime().text(CL_DEVICE_NAME)?, crate::module::BINARY_FORMAT)
        .hash(&mut build);
    runtime().number::<u32>(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT)?.hash(&mut build);
    let settings = std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"CL_CONFIG_"));
    settings.for_each(|setting| setting.hash(&mut build));
    let properties = unsafe { &mut *properties };
    properties.uuid.id = u128::from(build.finish()).to_le_bytes();
    properties.driverVersion = 1;
    Ok(())
}

pub unsafe fn zeDriverGetExtensionProperties(
    _: ze_driver_handle_t,
    count: *mut u32,
    extensions: *mut ze_driver_extension_properties_t,
) -> Result {
    let names = [
        "ZE_extension_float_atomics",
        "ZE_extension_device_ip_version",
        "ZE_extension_external_memmap_sysmem",
        "ZE_experimental_relaxed_allocation_limits",
        STEP_BOUND_EXTENSION,
    ];
    let all = names.map(|name| ze_driver_extension_properties_t { name: c_text(name), version: 0x10000 });
    unsafe { put_list(count, extensions, &all) }
}

pub unsafe fn zeDeviceGet(_: ze_driver_handle_t, count: *mut u32, devices: *mut ze_device_handle_t) -> Result {
    let wanted = std::env::var("ZLUDA_CPU_DEVICES").ok().and_then(|count| count.parse().ok()).unwrap_or(1);
    let all: Vec<_> = (1..IDENTITIES.len()).take(wanted).map(identity).collect();
    unsafe { put_list(count, devices, &all) }
}

pub unsafe fn zeDeviceGetProperties(device: ze_device_handle_t, properties: *mut ze_device_properties_t) -> Result {
    let (given, limits) = (unsafe { *properties }, limits());
    if let Some(ip) =
        unsafe { chained::<ze_device_ip_version_ext_t>(given.pNext, ZE_STRUCTURE_TYPE_DEVICE_IP_VERSION_EXT) }
    {
        unsafe { (*ip).ipVersion = limits.generation.0 << 22 | limits.generation.1 << 14 };
    }
    let mut id = *b"level_zero_cpu\0\0";
    id[15] = ordinal(device) as u8;
    let in_hertz = given.stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2;
    let answer = ze_device_properties_t {
        type_: ZE_DEVICE_TYPE_CPU,
        vendorId: 0x8086,
        deviceId: 0,
        flags: ZE_DEVICE_PROPERTY_FLAG_INTEGRATED,
        subdeviceId: 0,
        coreClockRate: runtime().number(CL_DEVICE_MAX_CLOCK_FREQUENCY)?,
        maxMemAllocSize: limits.allocation_bytes.min(memory_bytes()?),
        maxHardwareContexts: u32::MAX,
        maxCommandQueuePriority: 0,
        numThreadsPerEU: 1,
        physicalEUSimdWidth: vector_lanes()?,
        numEUsPerSubslice: 1,
        numSubslicesPerSlice: threads()?,
        numSlices: 1,
        timerResolution: if in_hertz { TICKS_PER_SECOND } else { 1_000_000_000 / TICKS_PER_SECOND },
        timestampValidBits: limits.timestamp_bits,
        kernelTimestampValidBits: limits.timestamp_bits,
        uuid: ze_device_uuid_t { id },
        name: c_text(&format!("CPU: {}", runtime().text(CL_DEVICE_NAME)?)),
        ..given
    };
    unsafe { put(properties, answer) }
}

pub unsafe fn zeDeviceGetComputeProperties(_: ze_device_handle_t, out: *mut ze_device_compute_properties_t) -> Result {
    let (out, limits) = (unsafe { &mut *out }, limits());
    [out.maxTotalGroupSize, out.maxGroupSizeX, out.maxGroupSizeY, out.maxGroupSizeZ] = [limits.group_size; 4];
    [out.maxGroupCountX, out.maxGroupCountY, out.maxGroupCountZ] = [u32::MAX; 3];
    out.maxSharedLocalMemory = limits.shared_bytes;
    out.numSubGroupSizes = limits.sub_group_size.ilog2() - 1;
    out.subGroupSizes = std::array::from_fn(|i| if 4 << i <= limits.sub_group_size { 4 << i } else { 0 });
    Ok(())
}

pub unsafe fn zeDeviceGetModuleProperties(_: ze_device_handle_t, out: *mut ze_device_module_properties_t) -> Result {
    let (out, limits) = (unsafe { &mut *out }, limits());
    let ieee = ZE_DEVICE_FP_FLAG_DENORM
        | ZE_DEVICE_FP_FLAG_INF_NAN
        | ZE_DEVICE_FP_FLAG_ROUND_TO_NEAREST
        | ZE_DEVICE_FP_FLAG_FMA;
    out.spirvVersionSupported = 0x10004;
    out.flags = ZE_DEVICE_MODULE_FLAG_FP16 | ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS;
    [out.fp16flags, out.fp32flags, out.fp64flags] = [ieee, ieee | ZE_DEVICE_FP_FLAG_ROUNDED_DIVIDE_SQRT, 0];
    if limits.f64 {
        out.flags |= ZE_DEVICE_MODULE_FLAG_FP64;
        out.fp64flags = ieee;
    }
    out.maxArgumentsSize = limits.argument_bytes;
    let tag = ZE_STRUCTURE_TYPE_FLOAT_ATOMIC_EXT_PROPERTIES;
    if let Some(atomics) = unsafe { chained::<ze_float_atomic_ext_properties_t>(out.pNext, tag) } {
        unsafe {
            (*atomics).fp32Flags = ZE_DEVICE_FP_ATOMIC_EXT_FLAG_GLOBAL_ADD | ZE_DEVICE_FP_ATOMIC_EXT_FLAG_LOCAL_ADD
        };
    }
    Ok(())
}

pub unsafe fn zeDeviceGetCommandQueueGroupProperties(
    _: ze_device_handle_t,
    count: *mut u32,
    groups: *mut ze_command_queue_group_properties_t,
) -> Result {
    let group = ze_command_queue_group_properties_t {
        stype: ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES,
        pNext: std::ptr::null_mut(),
        flags: ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE
            | ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY
            | ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COOPERATIVE_KERNELS,
        maxMemoryFillPatternSize: crate::command_list::MAX_PATTERN_BYTES,
        numQueues: 1,
    };
    unsafe { put_list(count, groups, &[group]) }
}

pub unsafe fn zeDeviceGetMemoryProperties(
    _: ze_device_handle_t,
    count: *mut u32,
    memories: *mut ze_device_memory_properties_t,
) -> Result {
    let stype = ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES;
    let memory =
        ze_device_memory_properties_t { stype, totalSize: memory_bytes()?, name: c_text("RAM"), ..Default::default() };
    unsafe { put_list(count, memories, &[memory]) }
}

pub unsafe fn zeDeviceGetMemoryAccessProperties(
    _: ze_device_handle_t,
    out: *mut ze_device_memory_access_properties_t,
) -> Result {
    let out = unsafe { &mut *out };
    let exclusive = ZE_MEMORY_ACCESS_CAP_FLAG_RW | ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC;
    let all = exclusive | ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT | ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT_ATOMIC;
    let (unified, system) = if strict::gpu().is_some() { (exclusive, 0) } else { (all, all) };
    [out.hostAllocCapabilities, out.deviceAllocCapabilities] = [unified; 2];
    [out.sharedSingleDeviceAllocCapabilities, out.sharedCrossDeviceAllocCapabilities] = [unified; 2];
    out.sharedSystemAllocCapabilities = system;
    Ok(())
}

pub unsafe fn zeDeviceGetCacheProperties(
    _: ze_device_handle_t,
    count: *mut u32,
    caches: *mut ze_device_cache_properties_t,
) -> Result {
    let (stype, cacheSize) =
        (ZE_STRUCTURE_TYPE_DEVICE_CACHE_PROPERTIES, runtime().number(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE)?);
    unsafe { put_list(count, caches, &[ze_device_cache_properties_t { stype, cacheSize, ..Default::default() }]) }
}

pub unsafe fn zeDeviceCanAccessPeer(_: ze_device_handle_t, _: ze_device_handle_t, answer: *mut ze_bool_t) -> Result {
    unsafe { put(answer, 1) }
}

pub unsafe fn zeDevicePciGetPropertiesExt(device: ze_device_handle_t, out: *mut ze_pci_ext_properties_t) -> Result {
    unsafe { put(&raw mut (*out).address, ze_pci_address_ext_t { bus: ordinal(device) as u32, ..Default::default() }) }
}

pub unsafe fn zeContextCreate(
    _: ze_driver_handle_t,
    _: *const ze_context_desc_t,
    out: *mut ze_context_handle_t,
) -> Result {
    unsafe { put(out, crate::into_handle(0_u8)) }
}

pub unsafe fn zeContextDestroy(context: ze_context_handle_t) -> Result {
    unsafe { crate::destroy::<u8>(context) }
}
