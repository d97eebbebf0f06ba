//! Device attributes. A feature that we lack reads 0.

use crate::device::*;
use crate::memory::array::*;
use crate::memory::texture::*;
use crate::prelude::*;
use crate::settings::settings;

/// The lower number is the more urgent.
pub const STREAM_PRIORITIES: std::ops::RangeInclusive<i32> = -1..=0;

pub fn cuDeviceGetAttribute(value: &mut i32, attribute: CUdevice_attribute, device: &Device) -> Result {
    valid(attribute.0 > 0 && attribute < CU_DEVICE_ATTRIBUTE_MAX)?;
    *value = self::attribute(device, attribute);
    Ok(())
}

pub fn cuDeviceGetProperties(out: &mut CUdevprop, device: &Device) -> Result {
    let get = |which| attribute(device, which);
    *out = CUdevprop {
        maxThreadsPerBlock: MAX_THREADS as i32,
        maxThreadsDim: MAX_BLOCK.map(|size| size as i32),
        maxGridSize: MAX_GRID.map(|size| size as i32),
        sharedMemPerBlock: DEFAULT_SHARED_BYTES as i32,
        totalConstantMemory: get(CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY),
        SIMDWidth: WARP_SIZE as i32,
        memPitch: get(CU_DEVICE_ATTRIBUTE_MAX_PITCH),
        regsPerBlock: get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK),
        clockRate: get(CU_DEVICE_ATTRIBUTE_CLOCK_RATE),
        textureAlign: TEXTURE_ALIGNMENT as i32,
    };
    Ok(())
}

fn attribute(device: &Device, attribute: CUdevice_attribute) -> i32 {
    let it = device.properties();
    // Programs divide by clock rates and the bus width, which not every device reports.
    let or_guess = |known: u32, guess: u32| if known == 0 { guess } else { known };
    let value = match attribute {
        CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK => MAX_THREADS,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X => MAX_BLOCK[0],
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y => MAX_BLOCK[1],
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z => MAX_BLOCK[2],
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X => MAX_GRID[0],
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y => MAX_GRID[1],
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z => MAX_GRID[2],
        CU_DEVICE_ATTRIBUTE_WARP_SIZE => WARP_SIZE,
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK => DEFAULT_SHARED_BYTES,
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN => device.max_shared_bytes(),
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR => device.shared_bytes_per_core(),
        CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK => RESERVED_SHARED_BYTES,
        CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY
        | CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK
        | CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR => 1 << 16,
        CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED => {
            ze::PhysicalMemory::page_size(&device.ze_context, &device.ze).is_ok().into()
        }
        CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT => it.cores,
        CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR => device.max_threads_per_core(),
        CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR => device.resident_blocks(1, 0),
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR => settings().architecture / 10,
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR => settings().architecture % 10,
        CU_DEVICE_ATTRIBUTE_CLOCK_RATE => or_guess(it.clock_megahertz, 1000) * 1000,
        CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE => or_guess(it.memory_megahertz, 1000) * 1000,
        CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH => or_guess(it.memory_bus_bits, 128),
        CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE => it.cache_bytes.min(i32::MAX as u64) as u32,
        CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO => {
            if it.f64 {
                2
            } else {
                64
            }
        }
        CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID => it.pci[0],
        CU_DEVICE_ATTRIBUTE_PCI_BUS_ID => it.pci[1],
        CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID => it.pci[2],
        CU_DEVICE_ATTRIBUTE_GPU_PCI_DEVICE_ID => it.model << 16 | it.vendor,
        CU_DEVICE_ATTRIBUTE_NUMA_ID | CU_DEVICE_ATTRIBUTE_HOST_NUMA_ID => u32::MAX,
        CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED => cfg!(unix).into(),
        CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED => it.shares_memory.into(),
        CU_DEVICE_ATTRIBUTE_MEMPOOL_SUPPORTED_HANDLE_TYPES => super::sharing::handle_types(it.shares_memory).0,
        CU_DEVICE_ATTRIBUTE_INTEGRATED => it.integrated.into(),
        CU_DEVICE_ATTRIBUTE_ECC_ENABLED => it.ecc.into(),
        CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH => it.cooperative_launch.into(),
        CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED => it.host_atomics.into(),
        CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS => it.concurrent_shared_access.into(),
        CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS
        | CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS_USES_HOST_PAGE_TABLES
        | CU_DEVICE_ATTRIBUTE_DIRECT_MANAGED_MEM_ACCESS_FROM_HOST => it.system_memory_access.into(),
        CU_DEVICE_ATTRIBUTE_GPU_OVERLAP
        | CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT
        | CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS
        | CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED
        | CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY
        | CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING
        | CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY
        | CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED
        | CU_DEVICE_ATTRIBUTE_HOST_MEMORY_POOLS_SUPPORTED
        | CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS
        | CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR
        | CU_DEVICE_ATTRIBUTE_CAN_TEX2D_GATHER
        | CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED
        | CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM
        | CU_DEVICE_ATTRIBUTE_GLOBAL_L1_CACHE_SUPPORTED
        | CU_DEVICE_ATTRIBUTE_LOCAL_L1_CACHE_SUPPORTED
        | CU_DEVICE_ATTRIBUTE_MEM_SYNC_DOMAIN_COUNT => 1,
        CU_DEVICE_ATTRIBUTE_MAX_PITCH => i32::MAX as u32,
        CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT | CU_DEVICE_ATTRIBUTE_SURFACE_ALIGNMENT => TEXTURE_ALIGNMENT as u32,
        CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT => PITCH_ALIGNMENT as u32,
        _ => texture_limit(attribute) as u32,
    };
    value as i32
}

fn texture_limit(attribute: CUdevice_attribute) -> usize {
    let family = attribute.name().and_then(|name| name.strip_prefix("CU_DEVICE_ATTRIBUTE_MAXIMUM_"));
    match (attribute, family) {
        (CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH | CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH, _) => MAX_1D,
        (CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH | CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_WIDTH, _) => MAX_2D[0],
        (CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT | CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_HEIGHT, _) => MAX_2D[1],
        (CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH, _) => MAX_LINEAR_TEXELS,
        (CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH, _) => MAX_PITCHED[0],
        (CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT, _) => MAX_PITCHED[1],
        (CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH, _) => MAX_PITCHED[2],
        (_, Some(name)) if name.ends_with("CUBEMAP_LAYERED_LAYERS") => MAX_LAYERS / 6 * 6,
        (_, Some(name)) if name.ends_with("LAYERS") => MAX_LAYERS,
        (_, Some(name)) if name.contains("3D") => MAX_3D,
        (_, Some(_)) => MAX_SIDE,
        (_, None) => 0,
    }
}
