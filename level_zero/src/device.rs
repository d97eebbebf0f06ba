//! A device, and all that we ask about it.

use crate::sys::*;
use crate::{DeviceKind, Driver, Error, Result, text};

#[derive(Clone, Debug)]
pub struct Device {
    pub(crate) handle: ze_device_handle_t,
    pub properties: Properties,
}

#[derive(Clone, Debug)]
pub struct Properties {
    pub kind: Option<DeviceKind>,
    pub name: String,
    pub uuid: [u8; 16],
    pub vendor: u32,
    pub model: u32,
    /// Architecture and release, such as (12, 55) for Arc A. Zero from drivers that do not say.
    pub generation: (u32, u32),
    /// Domain, bus and device.
    pub pci: [u32; 3],
    pub integrated: bool,
    pub ecc: bool,
    pub clock_megahertz: u32,
    /// Xe cores, or CPU threads. A work-group runs on one.
    pub cores: u32,
    pub hardware_threads_per_core: u32,
    pub simd_lanes: u32,
    pub max_group_size: u32,
    pub max_shared_bytes: u32,
    pub max_argument_bytes: u32,
    pub f64: bool,
    pub atomic_float_add: bool,
    /// The highest SPIR-V minor version.
    pub spirv_version: u32,
    pub memory_bytes: u64,
    pub memory_megahertz: u32,
    pub memory_bus_bits: u32,
    pub cache_bytes: u64,
    /// Larger allocations need the relaxed limit, and kernels built to reach them.
    pub max_allocation_bytes: u64,
    pub host_atomics: bool,
    pub concurrent_shared_access: bool,
    /// Whether kernels can use any host pointer.
    pub system_memory_access: bool,
    pub cooperative_launch: bool,
    /// Whether other processes can open its memory.
    pub shares_memory: bool,
    pub ticks_per_second: u64,
    pub timestamp_bits: u32,
    pub(crate) compute_queue_group: u32,
}

impl Device {
    pub(crate) fn describe(driver: &Driver, handle: ze_device_handle_t) -> Result<Self> {
        let api = driver.api;
        let mut ip = tagged!(ze_device_ip_version_ext_t, ZE_STRUCTURE_TYPE_DEVICE_IP_VERSION_EXT);
        let mut atomics = tagged!(ze_float_atomic_ext_properties_t, ZE_STRUCTURE_TYPE_FLOAT_ATOMIC_EXT_PROPERTIES);
        let if_listed = |name, next: *mut c_void| if driver.has_extension(name) { next } else { std::ptr::null_mut() };
        let general = tagged!(ze_device_properties_t, ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2,
            pNext: if_listed("ZE_extension_device_ip_version", (&raw mut ip).cast()));
        let module = tagged!(ze_device_module_properties_t, ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES,
            pNext: if_listed("ZE_extension_float_atomics", (&raw mut atomics).cast()));
        let compute = tagged!(ze_device_compute_properties_t, ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES);
        let access = tagged!(ze_device_memory_access_properties_t, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES);
        let pci = tagged!(ze_pci_ext_properties_t, ZE_STRUCTURE_TYPE_PCI_EXT_PROPERTIES);
        let memory = tagged!(ze_device_memory_properties_t, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES);
        let cache = tagged!(ze_device_cache_properties_t, ZE_STRUCTURE_TYPE_DEVICE_CACHE_PROPERTIES);
        let group = tagged!(ze_command_queue_group_properties_t, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES);
        // SAFETY: the handle is the driver's, the structures are tagged, and what they chain outlives the calls.
        let (general, module, compute, access, pci, memories, caches, groups) = unsafe {
            (
                get!(api, zeDeviceGetProperties(handle), general)?,
                get!(api, zeDeviceGetModuleProperties(handle), module)?,
                get!(api, zeDeviceGetComputeProperties(handle), compute)?,
                get!(api, zeDeviceGetMemoryAccessProperties(handle), access)?,
                get!(api, zeDevicePciGetPropertiesExt(handle), pci).unwrap_or(pci).address,
                list!(api, zeDeviceGetMemoryProperties(handle), memory)?,
                list!(api, zeDeviceGetCacheProperties(handle), cache)?,
                list!(api, zeDeviceGetCommandQueueGroupProperties(handle), group)?,
            )
        };
        let computes = groups.iter().position(|group| group.flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE != 0);
        let no_compute =
            Error { function: "zeDeviceGetCommandQueueGroupProperties", code: ZE_RESULT_ERROR_UNSUPPORTED_FEATURE };
        let group = computes.ok_or(no_compute)?;
        let memory = memories.first().unwrap_or(&memory);
        let generation = (ip.ipVersion >> 22, ip.ipVersion >> 14 & 0xff);
        // Intel's driver offers cooperative launches on these, and then allows them one group.
        let one_group_only = general.type_ == ZE_DEVICE_TYPE_GPU && matches!(generation, (12, ..60 | 62..));
        let properties = Properties {
            kind: match general.type_ {
                ZE_DEVICE_TYPE_GPU => Some(DeviceKind::Gpu),
                ZE_DEVICE_TYPE_CPU => Some(DeviceKind::Cpu),
                _ => None,
            },
            name: text(&general.name),
            uuid: general.uuid.id,
            vendor: general.vendorId,
            model: general.deviceId,
            generation,
            pci: [pci.domain, pci.bus, pci.device],
            integrated: general.flags & ZE_DEVICE_PROPERTY_FLAG_INTEGRATED != 0,
            ecc: general.flags & ZE_DEVICE_PROPERTY_FLAG_ECC != 0,
            clock_megahertz: general.coreClockRate,
            cores: general.numSlices * general.numSubslicesPerSlice,
            hardware_threads_per_core: general.numEUsPerSubslice * general.numThreadsPerEU,
            simd_lanes: general.physicalEUSimdWidth,
            max_group_size: compute.maxTotalGroupSize,
            max_shared_bytes: compute.maxSharedLocalMemory,
            max_argument_bytes: module.maxArgumentsSize,
            f64: module.flags & ZE_DEVICE_MODULE_FLAG_FP64 != 0 && module.fp64flags & ZE_DEVICE_FP_FLAG_SOFT_FLOAT == 0,
            atomic_float_add: atomics.fp32Flags & ZE_DEVICE_FP_ATOMIC_EXT_FLAG_GLOBAL_ADD != 0,
            spirv_version: module.spirvVersionSupported & 0xffff,
            memory_bytes: memories.iter().map(|memory| memory.totalSize).sum(),
            memory_megahertz: memory.maxClockRate,
            memory_bus_bits: memory.maxBusWidth,
            cache_bytes: caches.iter().map(|cache| cache.cacheSize as u64).max().unwrap_or(0),
            max_allocation_bytes: general.maxMemAllocSize,
            host_atomics: access.hostAllocCapabilities & ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT_ATOMIC != 0,
            concurrent_shared_access: access.sharedSingleDeviceAllocCapabilities & ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT
                != 0,
            system_memory_access: access.sharedSystemAllocCapabilities & ZE_MEMORY_ACCESS_CAP_FLAG_RW != 0,
            cooperative_launch: groups[group].flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COOPERATIVE_KERNELS != 0
                && !one_group_only,
            // Earlier GPU drivers cannot export physical memory.
            shares_memory: cfg!(unix) && (general.type_ == ZE_DEVICE_TYPE_CPU || driver.api_version >= 15),
            ticks_per_second: general.timerResolution.max(1),
            timestamp_bits: general.timestampValidBits,
            compute_queue_group: group as u32,
        };
        Ok(Self { handle, properties })
    }
}
