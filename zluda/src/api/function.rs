//! Questions about a kernel, asked through a module's function or a library's kernel.

use crate::abi::{optional, slice};
use crate::code::{Function, Kernel, LibraryKernel};
use crate::device::WARP_SIZE;
use crate::prelude::*;
use crate::settings::settings;

fn attribute(kernel: &Kernel, which: CUfunction_attribute) -> Result<i32> {
    valid(which < CU_FUNC_ATTRIBUTE_MAX)?;
    let resources = kernel.resources();
    Ok(match which {
        CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK => kernel.max_threads(),
        CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES => resources.static_shared_bytes,
        CU_FUNC_ATTRIBUTE_CONST_SIZE_BYTES => resources.const_bytes,
        CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES => resources.local_bytes,
        CU_FUNC_ATTRIBUTE_NUM_REGS => resources.registers,
        CU_FUNC_ATTRIBUTE_PTX_VERSION => kernel.signature().architecture,
        CU_FUNC_ATTRIBUTE_BINARY_VERSION => settings().architecture,
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => kernel.max_dynamic_shared_bytes(),
        CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT => return Ok(kernel.carve_out.load(Relaxed)),
        _ => 0,
    } as i32)
}

fn set_attribute(kernel: &Kernel, which: CUfunction_attribute, value: i32) -> Result {
    match which {
        CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES => kernel.set_max_dynamic_shared_bytes(value),
        CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT => {
            valid((-1..=100).contains(&value)).map(|()| kernel.carve_out.store(value, Relaxed))
        }
        _ => Err(InvalidValue),
    }
}

fn parameter(kernel: &Kernel, index: usize, offset: &mut usize, size: Option<&mut usize>) -> Result {
    let parameter = kernel.signature().parameters.get(index).ok_or(InvalidValue)?;
    *offset = parameter.offset as usize;
    optional(size, parameter.size as usize);
    Ok(())
}

pub fn cuFuncGetAttribute(out: &mut i32, which: CUfunction_attribute, function: Arc<Function>) -> Result {
    attribute(&function.kernel, which).map(|value| *out = value)
}

pub fn cuKernelGetAttribute(
    out: &mut i32,
    which: CUfunction_attribute,
    kernel: Arc<LibraryKernel>,
    device: &'static Device,
) -> Result {
    attribute(&kernel.on(device), which).map(|value| *out = value)
}

pub fn cuFuncSetAttribute(function: Arc<Function>, which: CUfunction_attribute, value: i32) -> Result {
    set_attribute(&function.kernel, which, value)
}

pub fn cuKernelSetAttribute(
    which: CUfunction_attribute,
    value: i32,
    kernel: Arc<LibraryKernel>,
    device: &'static Device,
) -> Result {
    set_attribute(&kernel.on(device), which, value)
}

/// This and the next two state preferences, which CUDA lets a device ignore.
pub fn cuFuncSetCacheConfig(_: Arc<Function>, config: CUfunc_cache) -> Result {
    valid(config.name().is_some())
}

pub fn cuKernelSetCacheConfig(_: Arc<LibraryKernel>, config: CUfunc_cache, _: &Device) -> Result {
    valid(config.name().is_some())
}

pub fn cuFuncSetSharedMemConfig(_: Arc<Function>, config: CUsharedconfig) -> Result {
    valid(config.name().is_some())
}

pub fn cuFuncGetModule(out: &mut CUmodule, function: Arc<Function>) -> Result {
    *out = function.module;
    Ok(())
}

pub fn cuFuncGetName(name: &mut *const c_char, function: Arc<Function>) -> Result {
    *name = function.kernel.name.as_ptr();
    Ok(())
}

pub fn cuKernelGetName(name: &mut *const c_char, kernel: Arc<LibraryKernel>) -> Result {
    Device::get(0).map(|any| *name = kernel.on(any).name.as_ptr())
}

pub fn cuFuncGetParamInfo(
    function: Arc<Function>,
    index: usize,
    offset: &mut usize,
    size: Option<&mut usize>,
) -> Result {
    parameter(&function.kernel, index, offset, size)
}

pub fn cuKernelGetParamInfo(
    kernel: Arc<LibraryKernel>,
    index: usize,
    offset: &mut usize,
    size: Option<&mut usize>,
) -> Result {
    parameter(&kernel.on(Device::get(0)?), index, offset, size)
}

pub fn cuFuncGetParamCount(function: Arc<Function>, count: &mut usize) -> Result {
    *count = function.kernel.signature().parameters.len();
    Ok(())
}

pub fn cuKernelGetParamCount(kernel: Arc<LibraryKernel>, count: &mut usize) -> Result {
    Device::get(0).map(|any| *count = kernel.on(any).signature().parameters.len())
}

/// Machine code depends on the launch, so a function is as loaded as it can be once it has a handle.
pub fn cuFuncIsLoaded(state: &mut CUfunctionLoadingState, _: Arc<Function>) -> Result {
    *state = CU_FUNCTION_LOADING_STATE_LOADED;
    Ok(())
}

pub fn cuFuncLoad(function: Arc<Function>) -> Result {
    function.kernel.check()
}

pub fn cuOccupancyMaxActiveBlocksPerMultiprocessor(
    blocks: &mut i32,
    function: Arc<Function>,
    threads: i32,
    shared: usize,
) -> Result {
    cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, function, threads, shared, 0)
}

pub fn cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    blocks: &mut i32,
    function: Arc<Function>,
    threads: i32,
    shared: usize,
    flags: u32,
) -> Result {
    valid(threads > 0 && flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE)?;
    *blocks = function.kernel.resident_blocks(threads as u32, shared) as i32;
    Ok(())
}

pub unsafe fn cuOccupancyMaxPotentialBlockSize(
    grid: &mut i32,
    block: &mut i32,
    function: Arc<Function>,
    shared_for: CUoccupancyB2DSize,
    shared: usize,
    limit: i32,
) -> Result {
    unsafe { cuOccupancyMaxPotentialBlockSizeWithFlags(grid, block, function, shared_for, shared, limit, 0) }
}

pub unsafe fn cuOccupancyMaxPotentialBlockSizeWithFlags(
    grid: &mut i32,
    block: &mut i32,
    function: Arc<Function>,
    shared_for: CUoccupancyB2DSize,
    shared: usize,
    limit: i32,
    flags: u32,
) -> Result {
    valid(limit >= 0 && flags <= CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE)?;
    let largest = function.kernel.max_threads().min(if limit == 0 { u32::MAX } else { limit as u32 });
    let (mut best_threads, mut best_blocks) = (0, 0);
    for threads in (1..=largest.div_ceil(WARP_SIZE)).rev().map(|warps| largest.min(warps * WARP_SIZE)) {
        let blocks =
            function.kernel.resident_blocks(threads, shared_for.map_or(shared, |ask| unsafe { ask(threads as i32) }));
        if blocks * threads > best_blocks * best_threads {
            (best_threads, best_blocks) = (threads, blocks);
        }
    }
    (*grid, *block) = ((best_blocks * function.context.device.properties().cores) as i32, best_threads as i32);
    Ok(())
}

pub fn cuOccupancyAvailableDynamicSMemPerBlock(
    bytes: &mut usize,
    function: Arc<Function>,
    blocks: i32,
    threads: i32,
) -> Result {
    valid(blocks > 0 && threads > 0)?;
    let most = function.kernel.max_dynamic_shared_bytes() as usize;
    let fits = |&bytes: &usize| function.kernel.resident_blocks(threads as u32, bytes) >= blocks as u32;
    *bytes = (0..=most).rev().find(fits).ok_or(InvalidValue)?;
    Ok(())
}

/// Without clusters, each block is a cluster of one.
pub fn cuOccupancyMaxPotentialClusterSize(size: &mut i32, _: Arc<Function>, _: &CUlaunchConfig) -> Result {
    *size = 1;
    Ok(())
}

pub unsafe fn cuOccupancyMaxActiveClusters(
    count: &mut i32,
    function: Arc<Function>,
    config: &CUlaunchConfig,
) -> Result {
    let attributes = unsafe { slice(config.attrs, config.numAttrs as usize) }?;
    let given = attributes.iter().find(|attribute| attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION);
    // SAFETY: the identifier says which member is in use.
    let size = given.map(|attribute| unsafe { attribute.value.clusterDim });
    ensure(size.is_none_or(|size| [size.x, size.y, size.z] == [1; 3]), InvalidClusterSize)?;
    let threads = config.blockDimX.saturating_mul(config.blockDimY).saturating_mul(config.blockDimZ);
    valid(threads > 0)?;
    let blocks = function.kernel.resident_blocks(threads, config.sharedMemBytes as usize);
    *count = (blocks * function.context.device.properties().cores) as i32;
    Ok(())
}
