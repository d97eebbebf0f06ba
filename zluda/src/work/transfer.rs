//! Copies and fills, checked against the allocations that they touch.

use super::queue::Appender;
use crate::memory::{Allocation, Array};
use crate::os;
use crate::prelude::*;
use ze::Strided;

#[derive(Clone, Copy)]
pub enum Place {
    /// Memory that we know nothing about, and that the caller may reuse as soon as the call returns.
    Pageable,
    /// Pinned or managed.
    HostVisible,
    Device(&'static Device),
}

/// The source or the destination.
#[derive(Clone)]
pub struct Side {
    pub at: Strided,
    pub place: Place,
    owner: Option<Held>,
}

impl Side {
    /// Memory that the caller keeps until the command has ended.
    pub fn unchecked(address: u64) -> Self {
        Self { at: Strided { address, row_pitch: 0, slice_pitch: 0 }, place: Place::Pageable, owner: None }
    }

    /// `extent` (bytes in a row, rows and slices) of linear memory, which must not be empty.
    pub fn linear(kind: CUmemorytype, at: Strided, extent: [usize; 3]) -> Result<Self> {
        let span = span(at, extent).ok_or(InvalidValue)?;
        let Some(allocation) = Allocation::containing(at.address) else {
            // An unknown address that may be the device's could well be freed memory, so it is worth a closer look.
            let is_host = kind == CU_MEMORYTYPE_HOST || kind == CU_MEMORYTYPE_UNIFIED && os::is_mapped(at.address);
            return valid(is_host && at.address >= os::PAGE_BYTES).map(|()| Self {
                at,
                place: Place::Pageable,
                owner: None,
            });
        };
        valid(allocation.holds(at.address, span))?;
        let host_visible = allocation.kind.is_host() || allocation.kind.is_managed();
        let place = if host_visible { Place::HostVisible } else { Place::Device(allocation.device) };
        Ok(Self { at, place, owner: Some(allocation) })
    }

    /// `extent` of an array, from `origin`.
    fn in_array(array: &Array, origin: [usize; 3], extent: [usize; 3]) -> Result<Self> {
        let level = array.level;
        let (row_pitch, slice_pitch) = (level.row_pitch as usize, level.slice_pitch as usize);
        let size = [row_pitch, level.size[1] as usize, level.size[2] as usize];
        valid((0..3).all(|axis| origin[axis].saturating_add(extent[axis]) <= size[axis]))?;
        let address = level.address + (origin[0] + origin[1] * row_pitch + origin[2] * slice_pitch) as u64;
        let (place, owner) = (Place::Device(array.context.device), array.block.clone());
        Ok(Self { at: Strided { address, row_pitch, slice_pitch }, place, owner: Some(owner) })
    }

    pub fn is_pageable(&self) -> bool {
        matches!(self.place, Place::Pageable)
    }

    pub fn device(&self) -> Option<&'static Device> {
        if let Place::Device(device) = self.place { Some(device) } else { None }
    }
}

/// The distance from the first byte to just past the last, if rows and slices do not overlap.
fn span(at: Strided, [width, height, depth]: [usize; 3]) -> Option<usize> {
    let slice = at.row_pitch.checked_mul(height - 1)?.checked_add(width)?;
    let whole = at.slice_pitch.checked_mul(depth - 1)?.checked_add(slice)?;
    at.address.checked_add(whole as u64)?;
    ((height == 1 || width <= at.row_pitch) && (depth == 1 || slice <= at.slice_pitch)).then_some(whole)
}

#[derive(Clone)]
pub struct Copy {
    pub to: Side,
    pub from: Side,
    /// Bytes in a row, rows and slices.
    pub extent: [usize; 3],
}

/// One side of a copy as CUDA describes it.
struct Described {
    kind: CUmemorytype,
    host: u64,
    device: u64,
    array: CUarray,
    origin: [usize; 3],
    pitch: usize,
    rows: usize,
}

impl Described {
    fn check(self, extent: [usize; 3]) -> Result<Side> {
        let [x, y, z] = self.origin;
        let base = match self.kind {
            CU_MEMORYTYPE_HOST => self.host,
            CU_MEMORYTYPE_DEVICE | CU_MEMORYTYPE_UNIFIED => self.device,
            CU_MEMORYTYPE_ARRAY => return Side::in_array(&*Array::find(self.array)?, self.origin, extent),
            _ => return Err(InvalidValue),
        };
        let slice_pitch = self.pitch.checked_mul(self.rows).ok_or(InvalidValue)?;
        let offset = [(x, 1), (y, self.pitch), (z, slice_pitch)].map(|(index, step)| index as u128 * step as u128);
        let address =
            offset.into_iter().fold(base.into(), u128::saturating_add).try_into().map_err(|_| InvalidValue)?;
        Side::linear(self.kind, Strided { address, row_pitch: self.pitch, slice_pitch }, extent)
    }
}

impl Copy {
    pub fn new(copy: &CUDA_MEMCPY3D) -> Result<Self> {
        let extent = [copy.WidthInBytes, copy.Height, copy.Depth];
        if extent.contains(&0) {
            return Ok(Self { to: Side::unchecked(0), from: Side::unchecked(0), extent: [0; 3] });
        }
        let to = Described {
            kind: copy.dstMemoryType,
            host: copy.dstHost as u64,
            device: copy.dstDevice,
            array: copy.dstArray,
            origin: [copy.dstXInBytes, copy.dstY, copy.dstZ],
            pitch: copy.dstPitch,
            rows: copy.dstHeight,
        };
        let from = Described {
            kind: copy.srcMemoryType,
            host: copy.srcHost as u64,
            device: copy.srcDevice,
            array: copy.srcArray,
            origin: [copy.srcXInBytes, copy.srcY, copy.srcZ],
            pitch: copy.srcPitch,
            rows: copy.srcHeight,
        };
        Ok(Self { to: to.check(extent)?, from: from.check(extent)?, extent })
    }

    pub fn bytes(&self) -> usize {
        self.extent.iter().product()
    }

    /// The side of this copy's shape that has no gaps, in memory that `owner` keeps.
    pub fn packed(&self, address: u64, owner: Held) -> Side {
        let at = Strided { address, row_pitch: self.extent[0], slice_pitch: self.extent[0] * self.extent[1] };
        Side { at, place: Place::HostVisible, owner: Some(owner) }
    }

    /// Reads a pageable source now, so that the caller can have it back.
    pub fn stage_source(&mut self, device: &'static Device) -> Result {
        let (mut staged, [width, height, _], from) =
            (device.staging.take(device, self.bytes())?, self.extent, self.from.at);
        for (index, row) in staged.bytes()[..self.bytes()].chunks_mut(width).enumerate() {
            let start = from.address as usize + index / height * from.slice_pitch + index % height * from.row_pitch;
            // SAFETY: the application says that these rows are its memory.
            row.copy_from_slice(unsafe { std::slice::from_raw_parts(start as *const u8, width) });
        }
        self.from = self.packed(staged.address(), Arc::new(staged));
        Ok(())
    }

    pub(super) fn append(self, queue: &mut Appender) -> Result {
        if self.bytes() == 0 {
            return Ok(());
        }
        [self.to.owner, self.from.owner].into_iter().flatten().for_each(|owner| queue.hold(owner));
        // SAFETY: both sides are checked and held, or else their owner waits for the copy.
        Ok(unsafe { queue.list.copy_strided(self.to.at, self.from.at, self.extent) }?)
    }
}

#[derive(Clone)]
pub struct Fill {
    pub to: Side,
    pub value: u32,
    pub element_bytes: usize,
    /// In elements.
    pub width: usize,
    pub height: usize,
}

impl Fill {
    pub fn new(fill: &CUDA_MEMSET_NODE_PARAMS) -> Result<Self> {
        let CUDA_MEMSET_NODE_PARAMS { dst: address, pitch, value, elementSize, width, height } = *fill;
        let (element_bytes, mut to) = (elementSize as usize, Side::unchecked(address));
        valid(matches!(element_bytes, 1 | 2 | 4))?;
        if width > 0 && height > 0 {
            valid((address as usize | if height > 1 { pitch } else { 0 }).is_multiple_of(element_bytes))?;
            let extent = [width.checked_mul(element_bytes).ok_or(InvalidValue)?, height, 1];
            to = Side::linear(CU_MEMORYTYPE_DEVICE, Strided { address, row_pitch: pitch, slice_pitch: 0 }, extent)?;
        }
        Ok(Self { to, value, element_bytes, width, height })
    }

    pub(super) fn append(self, queue: &mut Appender) -> Result {
        let (at, row_bytes, list) = (self.to.at, self.width * self.element_bytes, queue.list);
        if row_bytes == 0 || self.height == 0 {
            return Ok(());
        }
        self.to.owner.into_iter().for_each(|owner| queue.hold(owner));
        let pattern = &self.value.to_le_bytes()[..self.element_bytes];
        // SAFETY: the rows are checked and held.
        unsafe {
            if self.height == 1 || at.row_pitch == row_bytes {
                return Ok(list.fill(at.address, pattern, row_bytes * self.height)?);
            }
            // Level Zero fills only ranges, so one row is filled, and the rows so far are copied until there are
            // enough.
            list.fill(at.address, pattern, row_bytes)?;
            for done in (0..).map(|doublings| 1 << doublings).take_while(|&done| done < self.height) {
                let rest = Strided { address: at.address + (done * at.row_pitch) as u64, ..at };
                list.copy_strided(rest, at, [row_bytes, done.min(self.height - done), 1])?;
            }
        }
        Ok(())
    }
}
