//! Devices.

use crate::abi::{c_text, slice, slice_mut};
use crate::driver::devices;
use crate::prelude::*;
use crate::settings::settings;
use std::ffi::CStr;

pub fn cuDeviceGetCount(count: &mut i32) -> Result {
    *count = devices()?.len() as i32;
    Ok(())
}

pub fn cuDeviceGet(out: &mut CUdevice, device: &Device) -> Result {
    *out = device.ordinal;
    Ok(())
}

pub unsafe fn cuDeviceGetName(name: *mut c_char, size: i32, device: &Device) -> Result {
    unsafe { c_text(name, size.max(0) as usize, &device.properties().name) }.map(drop)
}

/// Windows's cudart does not start without it. Zero says that no Direct3D adapter can share with the device.
#[cfg(windows)]
pub unsafe fn cuDeviceGetLuid(luid: *mut c_char, node_mask: &mut u32, _: &Device) -> Result {
    unsafe { crate::abi::slice_mut(luid, 8) }?.fill(0);
    *node_mask = 0;
    Ok(())
}

pub fn cuDeviceGetUuid(uuid: &mut CUuuid, device: &Device) -> Result {
    uuid.bytes = device.properties().uuid.map(|byte| byte as c_char);
    Ok(())
}
pub use cuDeviceGetUuid as cuDeviceGetUuid_v2;

pub fn cuDeviceTotalMem_v2(bytes: &mut usize, device: &Device) -> Result {
    *bytes = device.properties().memory_bytes as usize;
    Ok(())
}

pub fn cuDeviceComputeCapability(major: &mut i32, minor: &mut i32, _: &Device) -> Result {
    (*major, *minor) = (settings().architecture as i32 / 10, settings().architecture as i32 % 10);
    Ok(())
}

pub unsafe fn cuDeviceGetPCIBusId(text: *mut c_char, size: i32, device: &Device) -> Result {
    let [domain, bus, slot] = device.properties().pci;
    unsafe { c_text(text, size.max(0) as usize, &format!("{domain:04X}:{bus:02X}:{slot:02X}.0")) }.map(drop)
}

pub fn cuDeviceGetByPCIBusId(out: &mut CUdevice, text: &CStr) -> Result {
    let pci = crate::device::pci_address(&text.to_string_lossy()).ok_or(InvalidValue)?;
    *out = devices()?.iter().find(|device| device.properties().pci == pci).ok_or(InvalidDevice)?.ordinal;
    Ok(())
}

pub fn cuDeviceCanAccessPeer(answer: &mut i32, device: &Device, peer: &Device) -> Result {
    *answer = (device.ordinal != peer.ordinal && device.can_access(peer)?).into();
    Ok(())
}

pub fn cuDeviceGetP2PAttribute(
    value: &mut i32,
    attribute: CUdevice_P2PAttribute,
    from: &Device,
    to: &Device,
) -> Result {
    ensure(from.ordinal != to.ordinal, InvalidDevice)?;
    valid(attribute.name().is_some())?;
    let about_access = matches!(
        attribute,
        CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED | CU_DEVICE_P2P_ATTRIBUTE_CUDA_ARRAY_ACCESS_SUPPORTED
    );
    *value = (about_access && from.can_access(to)?).into();
    Ok(())
}

pub fn cuDeviceGetExecAffinitySupport(supported: &mut i32, kind: CUexecAffinityType, _: &Device) -> Result {
    valid(kind < CU_EXEC_AFFINITY_TYPE_MAX).map(|()| *supported = 0)
}

unsafe fn atomic_capabilities(out: *mut u32, operations: *const CUatomicOperation, count: u32, native: bool) -> Result {
    let all = CU_ATOMIC_CAPABILITY_SIGNED | CU_ATOMIC_CAPABILITY_UNSIGNED | CU_ATOMIC_CAPABILITY_REDUCTION;
    let all = all | CU_ATOMIC_CAPABILITY_SCALAR_32 | CU_ATOMIC_CAPABILITY_SCALAR_64;
    let (out, operations) = unsafe { (slice_mut(out, count as usize)?, slice(operations, count as usize)?) };
    valid(count > 0 && operations.iter().all(|&operation| operation < CU_ATOMIC_OPERATION_MAX))?;
    out.fill(if native { all } else { 0 });
    Ok(())
}

pub unsafe fn cuDeviceGetHostAtomicCapabilities(
    out: *mut u32,
    operations: *const CUatomicOperation,
    count: u32,
    device: &Device,
) -> Result {
    unsafe { atomic_capabilities(out, operations, count, device.properties().host_atomics) }
}

pub unsafe fn cuDeviceGetP2PAtomicCapabilities(
    out: *mut u32,
    operations: *const CUatomicOperation,
    count: u32,
    from: &Device,
    to: &Device,
) -> Result {
    ensure(from.ordinal != to.ordinal, InvalidDevice)?;
    unsafe { atomic_capabilities(out, operations, count, false) }
}

/// The only notification is that Windows has cut a process's budget of memory, and Level Zero reports no such thing.
pub struct Subscription {
    handle: CUasyncCallbackHandle,
    device: CUdevice,
}
crate::handle::object!(Subscription, CUasyncCallbackHandle, InvalidValue);

pub fn cuDeviceRegisterAsyncNotification(
    device: &Device,
    callback: CUasyncCallback,
    _: *mut c_void,
    out: &mut CUasyncCallbackHandle,
) -> Result {
    valid(callback.is_some())
        .map(|()| *out = Subscription { handle: unique(), device: device.ordinal }.register().handle)
}

pub fn cuDeviceUnregisterAsyncNotification(device: &Device, handle: CUasyncCallbackHandle) -> Result {
    valid(Subscription::find(handle)?.device == device.ordinal)?;
    Subscription::unregister(handle).map(drop)
}
