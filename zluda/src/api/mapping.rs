//! Virtual memory.

use super::location::{location, require_device};
use super::sharing::{handle_types, is_wanted};
use crate::abi::slice;
use crate::memory::mapping::{self, GRANULARITY};
use crate::memory::{Allocation, Mapping, Physical};
use crate::prelude::*;
use ze::{Access, Sharing};

const ACCESS: [(CUmemAccess_flags, Access); 3] = [
    (CU_MEM_ACCESS_FLAGS_PROT_NONE, Access::None),
    (CU_MEM_ACCESS_FLAGS_PROT_READ, Access::Read),
    (CU_MEM_ACCESS_FLAGS_PROT_READWRITE, Access::ReadWrite),
];

fn with_mapping<T>(address: u64, visit: impl FnOnce(&Mapping) -> T) -> Result<T> {
    Allocation::containing(address).and_then(|found| found.backing().map(visit)).ok_or(InvalidValue)
}

pub fn cuMemGetAllocationGranularity(
    out: &mut usize,
    _: &CUmemAllocationProp,
    which: CUmemAllocationGranularity_flags,
) -> Result {
    valid(which.name().is_some()).map(|()| *out = GRANULARITY)
}

pub fn cuMemAddressReserve(out: &mut u64, size: usize, alignment: usize, hint: u64, flags: u64) -> Result {
    valid(
        mapping::is_granular(size)
            && alignment.count_ones() <= 1
            && hint.is_multiple_of(GRANULARITY as u64)
            && flags == 0,
    )?;
    mapping::reserve(hint, size, alignment).map(|address| *out = address)
}

pub fn cuMemAddressFree(address: u64, size: usize) -> Result {
    mapping::unreserve(address, size)
}

pub fn cuMemCreate(out: &mut u64, size: usize, properties: &CUmemAllocationProp, flags: u64) -> Result {
    valid(flags == 0 && properties.type_ == CU_MEM_ALLOCATION_TYPE_PINNED)?;
    let device = require_device(&properties.location)?;
    let sharing =
        if is_wanted(properties.requestedHandleTypes, device)? { Sharing::Exportable } else { Sharing::Private };
    Physical::create(device, size, sharing).map(|memory| *out = memory.handle as u64)
}

pub fn cuMemRelease(memory: u64) -> Result {
    Physical::find(memory as usize)?.release()
}

pub fn cuMemRetainAllocationHandle(out: &mut u64, address: *mut c_void) -> Result {
    with_mapping(address as u64, |mapping| {
        mapping.physical.retain();
        *out = mapping.physical.handle as u64;
    })
}

pub fn cuMemGetAllocationPropertiesFromHandle(out: &mut CUmemAllocationProp, memory: u64) -> Result {
    let memory = Physical::find(memory as usize)?;
    let (location, requestedHandleTypes) = (location(memory.device.ordinal), handle_types(memory.is_shareable));
    *out = CUmemAllocationProp {
        type_: CU_MEM_ALLOCATION_TYPE_PINNED,
        location,
        requestedHandleTypes,
        ..Default::default()
    };
    Ok(())
}

pub fn cuMemMap(address: u64, size: usize, offset: usize, memory: u64, flags: u64) -> Result {
    valid(flags == 0)?;
    Mapping::create(address, size, Physical::find(memory as usize)?, offset)
}

pub fn cuMemUnmap(address: u64, size: usize) -> Result {
    for found in Mapping::covering(address, size)? {
        Allocation::remove(found.address, |_| true)?;
        let waited = found.wait_until_unused();
        found.backing().into_iter().for_each(Mapping::undo);
        waited?;
    }
    Ok(())
}

pub unsafe fn cuMemSetAccess(address: u64, size: usize, wishes: *const CUmemAccessDesc, count: usize) -> Result {
    let found = Mapping::covering(address, size)?;
    valid(count > 0)?;
    for wish in unsafe { slice(wishes, count) }? {
        let (_, access) = ACCESS.into_iter().find(|(flags, _)| *flags == wish.flags).ok_or(InvalidValue)?;
        let device = require_device(&wish.location)?;
        for mapping in found.iter().filter_map(|found| found.backing::<Mapping>()) {
            ensure(device.can_access(mapping.physical.device)?, InvalidDevice)?;
            mapping.set_access(device.ordinal, access)?;
        }
    }
    Ok(())
}

pub fn cuMemGetAccess(flags: &mut u64, location: &CUmemLocation, address: u64) -> Result {
    let device = require_device(location)?.ordinal;
    with_mapping(address, |mapping| *flags = ACCESS[mapping.access(device) as usize].0.0.into())
}
