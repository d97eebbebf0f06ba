//! Keeps the map of what kernels can point to.

use cuda_api::*;

use crate::call::Call;

fn allocate(call: &Call, range: impl FnOnce() -> (u64, usize)) -> CUresult {
    call.forward_and(|| {
        let (address, size) = range();
        call.recorder.capturer.memory.lock().insert(address, size as u64, false);
    })
}

/// The entry goes first: once the driver has let go of an address, it may give it to another thread.
pub fn cuMemFree_v2(call: &Call, address: u64) -> CUresult {
    let memory = &call.recorder.capturer.memory;
    let removed = memory.lock().remove(address);
    let result = call.forward();
    if let Some(region) = removed.filter(|_| result != CUDA_SUCCESS) {
        memory.lock().insert(address, region.size, region.is_mapping);
    }
    result
}

pub fn cuMemFreeAsync(call: &Call, address: u64, _: CUstream) -> CUresult {
    cuMemFree_v2(call, address)
}

pub fn cuMemFreeHost(call: &Call, address: *mut c_void) -> CUresult {
    cuMemFree_v2(call, address as u64)
}

pub unsafe fn cuMemAlloc_v2(call: &Call, out: *mut u64, size: usize) -> CUresult {
    // SAFETY: by this module's rule. A request for no bytes may succeed without an answer.
    allocate(call, || (if size == 0 { 0 } else { unsafe { *out } }, size))
}

/// Functions that are `cuMemAlloc` with more parameters.
macro_rules! allocators {
    ($($name:ident($address:ty $(, $more:ty)*);)*) => {$(
        pub unsafe fn $name(call: &Call, out: *mut $address, size: usize $(, _: $more)*) -> CUresult {
            // SAFETY: by this module's rule.
            unsafe { cuMemAlloc_v2(call, out.cast(), size) }
        }
    )*};
}

allocators! {
    cuMemAllocManaged(u64, u32);
    cuMemAllocAsync(u64, CUstream);
    cuMemAllocFromPoolAsync(u64, CUmemoryPool, CUstream);
    cuMemAllocHost_v2(*mut c_void);
    cuMemHostAlloc(*mut c_void, u32);
}

pub unsafe fn cuMemAllocPitch_v2(
    call: &Call,
    out: *mut u64,
    pitch: *mut usize,
    _: usize,
    rows: usize,
    _: u32,
) -> CUresult {
    // SAFETY: by this module's rule.
    allocate(call, || unsafe { (*out, *pitch * rows) })
}

/// Kernels may know registered memory by another address than the host does.
fn device_address(call: &Call, host: *mut c_void) -> u64 {
    let mut address = host as u64;
    // SAFETY: the pointer is to a local, which a failure leaves alone.
    let _ = unsafe { call.recorder.api.cuMemHostGetDevicePointer_v2(&mut address, host, 0) };
    address
}

pub fn cuMemHostRegister_v2(call: &Call, host: *mut c_void, size: usize, _: u32) -> CUresult {
    allocate(call, || (device_address(call, host), size))
}
pub use cuMemHostRegister_v2 as cuMemHostRegister;

pub fn cuMemHostUnregister(call: &Call, host: *mut c_void) -> CUresult {
    cuMemFree_v2(call, device_address(call, host))
}

pub fn cuMemMap(call: &Call, address: u64, size: usize, _: usize, _: u64, _: u64) -> CUresult {
    call.forward_and(|| call.recorder.capturer.memory.lock().insert(address, size as u64, true))
}

pub fn cuMemUnmap(call: &Call, address: u64, size: usize) -> CUresult {
    call.forward_and(|| call.recorder.capturer.memory.lock().clear(address, size as u64))
}

/// The program can pass a variable's address to a kernel of another module.
macro_rules! variable_finders {
    ($($name:ident($owner:ty);)*) => {$(
        pub unsafe fn $name(call: &Call, _: *mut u64, _: *mut usize, owner: $owner, name: *const c_char) -> CUresult {
            allocate(call, || {
                let (mut address, mut size) = (0, 0);
                // SAFETY: the driver has accepted the name. It is asked again because either output is optional.
                let _ = unsafe { call.recorder.api.$name(&mut address, &mut size, owner, name) };
                (address, size)
            })
        }
    )*};
}

variable_finders! {
    cuModuleGetGlobal_v2(CUmodule);
    cuLibraryGetGlobal(CUlibrary);
    cuLibraryGetManaged(CUlibrary);
}

pub unsafe fn cuSurfObjectCreate(call: &Call, out: *mut u64, _: *const CUDA_RESOURCE_DESC) -> CUresult {
    // SAFETY: by this module's rule.
    call.forward_and(|| call.recorder.capturer.memory.lock().textures.push(unsafe { *out }))
}

pub unsafe fn cuTexObjectCreate(
    call: &Call,
    out: *mut u64,
    resource: *const CUDA_RESOURCE_DESC,
    _: *const CUDA_TEXTURE_DESC,
    _: *const CUDA_RESOURCE_VIEW_DESC,
) -> CUresult {
    // SAFETY: by this module's rule.
    unsafe { cuSurfObjectCreate(call, out, resource) }
}

pub fn cuTexObjectDestroy(call: &Call, handle: u64) -> CUresult {
    call.forward_and(|| {
        // A texture and a surface may have the same number.
        let textures = &mut call.recorder.capturer.memory.lock().textures;
        textures.iter().position(|&known| known == handle).map(|index| textures.swap_remove(index))
    })
}
pub use cuTexObjectDestroy as cuSurfObjectDestroy;
