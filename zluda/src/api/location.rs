//! `CUmemLocation`, as the ordinal that older calls use for the same thing.

use crate::prelude::*;

/// A device's ordinal, `CU_DEVICE_CPU`, or `CU_DEVICE_INVALID` for no location.
pub fn ordinal(location: &CUmemLocation) -> Result<CUdevice> {
    match location.type_ {
        CU_MEM_LOCATION_TYPE_NONE => Ok(CU_DEVICE_INVALID),
        // SAFETY: for this type, the member in use is the ordinal.
        CU_MEM_LOCATION_TYPE_DEVICE => Device::get(unsafe { location.anonymous_1.id }).map(|device| device.ordinal),
        CU_MEM_LOCATION_TYPE_HOST | CU_MEM_LOCATION_TYPE_HOST_NUMA | CU_MEM_LOCATION_TYPE_HOST_NUMA_CURRENT => {
            Ok(CU_DEVICE_CPU)
        }
        _ => Err(InvalidValue),
    }
}

pub fn require_device(location: &CUmemLocation) -> Result<&'static Device> {
    match ordinal(location)? {
        CU_DEVICE_INVALID => Err(InvalidValue),
        CU_DEVICE_CPU => Err(NotSupported),
        device => Device::get(device),
    }
}

pub fn location(id: CUdevice) -> CUmemLocation {
    let type_ = match id {
        CU_DEVICE_INVALID => CU_MEM_LOCATION_TYPE_INVALID,
        CU_DEVICE_CPU => CU_MEM_LOCATION_TYPE_HOST,
        _ => CU_MEM_LOCATION_TYPE_DEVICE,
    };
    CUmemLocation { type_, anonymous_1: CUmemLocation_v1_1 { id } }
}
