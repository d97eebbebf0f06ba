//! Hints about managed memory.

use super::location::{location, ordinal};
use crate::abi::{slice, slice_mut};
use crate::graph::capture;
use crate::memory::{Advice, Allocation, Kind};
use crate::prelude::*;
use crate::work::{Command, Stream};

/// The managed allocation that holds a range. `None` for the process's own memory, where devices can use that.
fn managed(address: u64, size: usize) -> Result<Option<Arc<Allocation>>> {
    valid(size > 0)?;
    if Allocation::containing(address).is_none() && crate::os::is_mapped(address) {
        return valid(Device::get(0)?.properties().system_memory_access).map(|()| None);
    }
    Allocation::spanning(address, size).and_then(|found| valid(found.kind.is_managed()).map(|()| Some(found)))
}

fn check_place(place: CUdevice) -> Result {
    if place == CU_DEVICE_CPU { Ok(()) } else { Device::get(place).map(drop) }
}

fn advise(allocation: &Allocation, address: u64, size: usize, change: impl Fn(&mut Advice)) {
    Advice::for_pages(allocation, address, size, |pages| pages.iter_mut().for_each(change));
}

pub fn cuMemAdvise(address: u64, size: usize, advice: CUmem_advise, place: CUdevice) -> Result {
    valid(advice.name().is_some())?;
    if advice == CU_MEM_ADVISE_SET_PREFERRED_LOCATION || advice >= CU_MEM_ADVISE_SET_ACCESSED_BY {
        check_place(place)?;
    }
    let bit = 1_u64.unbounded_shl(place.wrapping_add(1) as u32);
    let change = |page: &mut Advice| match advice {
        CU_MEM_ADVISE_SET_READ_MOSTLY => page.read_mostly = true,
        CU_MEM_ADVISE_UNSET_READ_MOSTLY => page.read_mostly = false,
        CU_MEM_ADVISE_SET_PREFERRED_LOCATION => page.preferred = place,
        CU_MEM_ADVISE_UNSET_PREFERRED_LOCATION => page.preferred = CU_DEVICE_INVALID,
        CU_MEM_ADVISE_SET_ACCESSED_BY => page.accessed_by |= bit,
        _ => page.accessed_by &= !bit,
    };
    managed(address, size).map(|found| found.iter().for_each(|found| advise(found, address, size, change)))
}

pub fn cuMemAdvise_v2(address: u64, size: usize, advice: CUmem_advise, location: CUmemLocation) -> Result {
    // Some advice ignores the location, so it may hold anything.
    cuMemAdvise(address, size, advice, ordinal(&location).unwrap_or(CU_DEVICE_INVALID))
}

pub fn cuMemPrefetchAsync(address: u64, size: usize, place: CUdevice, stream: Arc<Stream>) -> Result {
    check_place(place).and(capture::refuse_on(&stream))?;
    let Some(found) = managed(address, size)? else { return Ok(()) };
    advise(&found, address, size, |page| page.last_prefetch = place);
    // Level Zero can only fetch to the device of the list. Anywhere else, pages move when they are touched.
    let fetches = place == stream.context.device.ordinal && place == found.device.ordinal;
    if fetches { stream.submit(Command::Prefetch(found, address, size)) } else { Ok(()) }
}

pub fn cuMemPrefetchAsync_v2(
    address: u64,
    size: usize,
    location: CUmemLocation,
    flags: u32,
    stream: Arc<Stream>,
) -> Result {
    valid(flags == 0)?;
    cuMemPrefetchAsync(address, size, ordinal(&location)?, stream)
}

pub unsafe fn cuMemPrefetchBatchAsync(
    addresses: *mut u64,
    sizes: *mut usize,
    count: usize,
    locations: *mut CUmemLocation,
    first_indices: *mut usize,
    location_count: usize,
    flags: u64,
    stream: Arc<Stream>,
) -> Result {
    let (locations, first_indices) =
        unsafe { (slice(locations, location_count)?, slice(first_indices, location_count)?) };
    valid(flags == 0 && count > 0 && first_indices.first() == Some(&0) && first_indices.is_sorted())?;
    unsafe { slice(addresses, count)?.iter().zip(slice(sizes, count)?) }.enumerate().try_for_each(
        |(index, (&address, &size))| {
            let location = locations[first_indices.partition_point(|&first| first <= index) - 1];
            cuMemPrefetchAsync_v2(address, size, location, 0, stream.clone())
        },
    )
}
pub use cuMemPrefetchBatchAsync as cuMemDiscardAndPrefetchBatchAsync;

/// Discarding allows the contents to be lost, and does not require it.
pub unsafe fn cuMemDiscardBatchAsync(
    addresses: *mut u64,
    sizes: *mut usize,
    count: usize,
    flags: u64,
    _: Arc<Stream>,
) -> Result {
    valid(flags == 0 && count > 0)?;
    unsafe { slice(addresses, count)?.iter().zip(slice(sizes, count)?) }
        .try_for_each(|(&address, &size)| managed(address, size).map(drop))
}

/// Attaching promises that other streams leave the memory alone. All of ours can reach it regardless.
pub fn cuStreamAttachMemAsync(stream: Arc<Stream>, address: u64, size: usize, flags: u32) -> Result {
    valid(
        matches!(flags, CU_MEM_ATTACH_GLOBAL | CU_MEM_ATTACH_HOST)
            || flags == CU_MEM_ATTACH_SINGLE && !stream.is_legacy(),
    )?;
    capture::refuse_on(&stream)?;
    let is_whole = |found: Arc<Allocation>| found.kind != Kind::Managed || found.address == address;
    valid(managed(address, size.max(1))?.is_none_or(is_whole))
}

pub unsafe fn cuMemRangeGetAttribute(
    out: *mut c_void,
    bytes: usize,
    which: CUmem_range_attribute,
    address: u64,
    size: usize,
) -> Result {
    let found = managed(address, size)?.ok_or(InvalidValue)?;
    let advice = Advice::for_pages(&found, address, size, |pages| pages.iter().copied().fold(pages[0], Advice::common));
    let out = unsafe { slice_mut(out.cast::<i32>(), bytes / 4) }?;
    valid(bytes == 4 || which == CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY && bytes > 0 && bytes.is_multiple_of(4))?;
    out[0] = match which {
        CU_MEM_RANGE_ATTRIBUTE_READ_MOSTLY => advice.read_mostly.into(),
        CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION | CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_ID => advice.preferred,
        CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION | CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_ID => {
            advice.last_prefetch
        }
        CU_MEM_RANGE_ATTRIBUTE_PREFERRED_LOCATION_TYPE => location(advice.preferred).type_.0 as i32,
        CU_MEM_RANGE_ATTRIBUTE_LAST_PREFETCH_LOCATION_TYPE => location(advice.last_prefetch).type_.0 as i32,
        CU_MEM_RANGE_ATTRIBUTE_ACCESSED_BY => {
            let mut places = (0..64).filter(|bit| advice.accessed_by >> bit & 1 == 1).map(|bit| bit - 1);
            out.fill_with(|| places.next().unwrap_or(CU_DEVICE_INVALID));
            return Ok(());
        }
        _ => return Err(InvalidValue),
    };
    Ok(())
}

pub unsafe fn cuMemRangeGetAttributes(
    out: *mut *mut c_void,
    bytes: *mut usize,
    which: *mut CUmem_range_attribute,
    count: usize,
    address: u64,
    size: usize,
) -> Result {
    let (out, bytes, which) = unsafe { (slice(out, count)?, slice(bytes, count)?, slice(which, count)?) };
    (0..count).try_for_each(|i| unsafe { cuMemRangeGetAttribute(out[i], bytes[i], which[i], address, size) })
}

pub unsafe fn cuMemGetLocationInfo(
    address: u64,
    size: usize,
    summary: usize,
    sampling: usize,
    out: *mut CUmemLocation,
) -> Result {
    // Level Zero does not say where pages are, but devices that share the host's memory leave only one place.
    let shares = |it: &ze::Properties| it.concurrent_shared_access && it.integrated;
    ensure(crate::driver::devices()?.iter().map(Device::properties).all(shares), NotSupported)?;
    valid((1..=size).contains(&summary) && sampling <= summary).and(managed(address, size))?;
    unsafe { slice_mut(out, size.div_ceil(summary)) }.map(|out| out.fill(location(CU_DEVICE_CPU)))
}
