//! What an address points to.

use super::sharing::handle_types;
use crate::abi::{slice, slice_mut};
use crate::memory::{Allocation, Kind, Mapping, Origin, Pooled};
use crate::prelude::*;

fn has_handle(allocation: &Allocation) -> bool {
    allocation.backing::<Mapping>().is_some_and(|it| it.physical.is_shareable)
        || allocation.backing::<Pooled>().is_some_and(|it| matches!(it.pool.origin, Origin::Shareable(_)))
}

/// An attribute's value and size. With no allocation, it is what `cuPointerGetAttributes` gives for unknown memory.
fn attribute(which: CUpointer_attribute, address: u64, found: Option<&Allocation>) -> Result<(u64, usize)> {
    let of = |value: &dyn Fn(&Allocation) -> u64| found.map_or(0, value);
    let address_if = |condition: &dyn Fn(Kind) -> bool| of(&|it| if condition(it.kind) { address } else { 0 });
    Ok(match which {
        CU_POINTER_ATTRIBUTE_CONTEXT => (of(&|it| it.context.0 as u64), 8),
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE => {
            (of(&|it| if it.kind.is_host() { CU_MEMORYTYPE_HOST } else { CU_MEMORYTYPE_DEVICE }.0.into()), 4)
        }
        CU_POINTER_ATTRIBUTE_DEVICE_POINTER => {
            (address_if(&|kind| !matches!(kind, Kind::Registered { mapped: false, .. })), 8)
        }
        CU_POINTER_ATTRIBUTE_HOST_POINTER if found.is_none() => (address, 8),
        CU_POINTER_ATTRIBUTE_HOST_POINTER => (address_if(&|kind| kind.is_host() || kind.is_managed()), 8),
        CU_POINTER_ATTRIBUTE_SYNC_MEMOPS => (of(&|it| it.synchronous_copies.load(Relaxed).into()), 4),
        CU_POINTER_ATTRIBUTE_BUFFER_ID | CU_POINTER_ATTRIBUTE_MEMORY_BLOCK_ID => (of(&|it| it.id as u64), 8),
        CU_POINTER_ATTRIBUTE_IS_MANAGED => (of(&|it| it.kind.is_managed().into()), 4),
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL => (found.map_or(CU_DEVICE_INVALID, |it| it.device.ordinal) as u64, 4),
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR | CU_POINTER_ATTRIBUTE_MAPPING_BASE_ADDR => (of(&|it| it.address), 8),
        CU_POINTER_ATTRIBUTE_RANGE_SIZE | CU_POINTER_ATTRIBUTE_MAPPING_SIZE => (of(&|it| it.size as u64), 8),
        CU_POINTER_ATTRIBUTE_MAPPED => (of(&|_| 1), 4),
        CU_POINTER_ATTRIBUTE_ACCESS_FLAGS => (of(&|_| CU_POINTER_ATTRIBUTE_ACCESS_FLAG_READWRITE.into()), 4),
        CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE => {
            (of(&|it| it.backing::<Pooled>().map_or(0, |it| it.pool.handle.0 as u64)), 8)
        }
        CU_POINTER_ATTRIBUTE_ALLOWED_HANDLE_TYPES => (of(&|it| handle_types(has_handle(it)).0.into()), 8),
        CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE => {
            (of(&|it| (it.kind == Kind::Device && it.device.properties().shares_memory).into()), 4)
        }
        CU_POINTER_ATTRIBUTE_IS_GPU_DIRECT_RDMA_CAPABLE | CU_POINTER_ATTRIBUTE_IS_HW_DECOMPRESS_CAPABLE => (0, 4),
        CU_POINTER_ATTRIBUTE_LOCALITY_DOMAIN_ORDINAL => (u64::MAX, 4),
        _ => return Err(InvalidValue),
    })
}

/// Writes the low bytes of a value to a place whose type depends on the question.
pub(super) unsafe fn write_sized(out: *mut c_void, (value, size): (u64, usize)) -> Result {
    unsafe { slice_mut(out.cast(), size) }.map(|out| out.copy_from_slice(&value.to_le_bytes()[..size]))
}

pub unsafe fn cuPointerGetAttribute(out: *mut c_void, which: CUpointer_attribute, address: u64) -> Result {
    let answer = attribute(which, address, Some(&*Allocation::containing(address).ok_or(InvalidValue)?))?;
    valid(answer.0 != 0 || !matches!(which, CU_POINTER_ATTRIBUTE_HOST_POINTER | CU_POINTER_ATTRIBUTE_DEVICE_POINTER))?;
    unsafe { write_sized(out, answer) }
}

pub unsafe fn cuPointerGetAttributes(
    count: u32,
    which: *mut CUpointer_attribute,
    out: *mut *mut c_void,
    address: u64,
) -> Result {
    let found = Allocation::containing(address);
    valid(count > 0)?;
    let mut questions = unsafe { slice(which, count as usize)?.iter().zip(slice(out, count as usize)?) };
    questions.try_for_each(|(&which, &out)| unsafe { write_sized(out, attribute(which, address, found.as_deref())?) })
}

pub unsafe fn cuPointerSetAttribute(value: *const c_void, which: CUpointer_attribute, address: u64) -> Result {
    valid(which == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS)?;
    let value = unsafe { slice(value.cast::<u8>(), 1) }?[0];
    Allocation::containing(address).ok_or(InvalidValue).map(|found| found.synchronous_copies.store(value != 0, Relaxed))
}
