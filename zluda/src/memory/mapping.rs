//! Virtual memory: reserved addresses, physical memory, and the mappings between them.

use super::{Allocation, Kind};
use crate::handle::object;
use crate::prelude::*;
use std::collections::BTreeMap;
use ze::{Access, Sharing};

/// What NVIDIA's GPUs have, and a multiple of what Intel's need.
pub const GRANULARITY: usize = 2 << 20;

pub fn is_granular(size: usize) -> bool {
    size > 0 && size.is_multiple_of(GRANULARITY)
}

pub struct Physical {
    pub handle: usize,
    pub device: &'static Device,
    pub is_shareable: bool,
    size: usize,
    /// The application's. Mappings keep the memory too, but not its handle.
    references: Mutex<usize>,
    memory: ze::PhysicalMemory,
}
object!(Physical, usize, InvalidValue);

impl Physical {
    pub fn create(device: &'static Device, size: usize, sharing: Sharing) -> Result<Arc<Self>> {
        valid(is_granular(size))?;
        ensure(
            GRANULARITY.is_multiple_of(ze::PhysicalMemory::page_size(&device.ze_context, &device.ze)?),
            NotSupported,
        )?;
        let memory = ze::PhysicalMemory::new(&device.ze_context, &device.ze, size, sharing)?;
        device.allocated_bytes.fetch_add(size as u64, Relaxed);
        let is_shareable = sharing != Sharing::Private;
        Ok(Self { handle: unique(), device, is_shareable, size, references: Mutex::new(1), memory }.register())
    }

    /// A file descriptor for the application to close.
    pub fn export(&self) -> Result<i32> {
        valid(self.is_shareable)?;
        Ok(crate::os::duplicate(self.memory.descriptor()?)?)
    }

    pub fn retain(self: &Arc<Self>) {
        let mut references = self.references.lock();
        *references += 1;
        self.register_again();
    }

    pub fn release(&self) -> Result {
        let mut references = self.references.lock();
        *references = references.checked_sub(1).ok_or(InvalidValue)?;
        if *references == 0 { Self::unregister(self.handle).map(drop) } else { Ok(()) }
    }
}

impl Drop for Physical {
    fn drop(&mut self) {
        self.device.allocated_bytes.fetch_sub(self.size as u64, Relaxed);
    }
}

/// By the address that the application was given: its size, and the larger range that holds it aligned.
static RESERVATIONS: Mutex<BTreeMap<u64, (usize, Arc<ze::Reservation>)>> = Mutex::new(BTreeMap::new());

pub fn reserve(hint: u64, size: usize, alignment: usize) -> Result<u64> {
    let (context, alignment) = (&Device::get(0)?.ze_context, alignment.max(GRANULARITY));
    let mut reservation = ze::Reservation::new(context, hint, size)?;
    if !reservation.address().is_multiple_of(alignment as u64) {
        reservation = ze::Reservation::new(context, 0, size.checked_add(alignment).ok_or(OutOfMemory)?)?;
    }
    let address = reservation.address().next_multiple_of(alignment as u64);
    RESERVATIONS.lock().insert(address, (size, Arc::new(reservation)));
    Ok(address)
}

pub fn unreserve(address: u64, size: usize) -> Result {
    let mut reservations = RESERVATIONS.lock();
    valid(
        reservations.get(&address).is_some_and(|(reserved, _)| *reserved == size) && Allocation::is_free(address, size),
    )?;
    reservations.remove(&address);
    Ok(())
}

pub fn unreserve_all() {
    RESERVATIONS.lock().clear();
}

/// What stands behind a mapped range.
pub struct Mapping {
    pub physical: Arc<Physical>,
    /// A range may run on from one reservation into the next: each piece with its address and size.
    pieces: Vec<(Arc<ze::Reservation>, u64, usize)>,
    /// By device.
    access: Mutex<BTreeMap<CUdevice, Access>>,
}

impl Mapping {
    pub fn create(address: u64, size: usize, physical: Arc<Physical>, offset: usize) -> Result {
        valid(is_granular(size) && (address as usize | offset).is_multiple_of(GRANULARITY))?;
        let (end, reservations) = (address.checked_add(size as u64).ok_or(InvalidValue)?, RESERVATIONS.lock());
        valid(offset.saturating_add(size) <= physical.size && Allocation::is_free(address, size))?;
        let (device, mut next) = (physical.device, address);
        let mut mapping = Self { physical, pieces: Vec::new(), access: Mutex::default() };
        while next < end {
            let piece =
                reservations.range(..=next).next_back().ok_or(InvalidValue).and_then(|(start, (size, reservation))| {
                    let length = end.min(start + *size as u64).saturating_sub(next) as usize;
                    valid(length > 0)?;
                    // SAFETY: the piece is reserved and free, and the mapping keeps both objects until it is undone.
                    unsafe {
                        reservation.map(next, length, &mapping.physical.memory, offset + (next - address) as usize)
                    }?;
                    Ok((reservation.clone(), next, length))
                });
            let piece = piece.inspect_err(|_| mapping.undo())?;
            next += piece.2 as u64;
            mapping.pieces.push(piece);
        }
        Allocation::new(address, size, Kind::Mapped, device, CUcontext::default(), Arc::new(mapping)).add().map(drop)
    }

    /// The mappings that cover a range exactly.
    pub fn covering(address: u64, size: usize) -> Result<Vec<Arc<Allocation>>> {
        let (end, mut found) = (address.checked_add(size as u64).ok_or(InvalidValue)?, Vec::new());
        let mut next = address;
        while next < end {
            let mapped = Allocation::containing(next).filter(|it| it.kind == Kind::Mapped && it.address == next);
            next = found.push_mut(mapped.ok_or(InvalidValue)?).end();
        }
        valid(size > 0 && next == end).map(|()| found)
    }

    /// No work may be using the range.
    pub fn undo(&self) {
        self.access.lock().clear();
        // SAFETY: the pieces are mapped.
        self.pieces.iter().for_each(|(reservation, address, size)| unsafe { reservation.unmap(*address, *size) });
    }

    pub fn access(&self, device: CUdevice) -> Access {
        self.access.lock().get(&device).copied().unwrap_or(Access::None)
    }

    pub fn is_accessible(&self) -> bool {
        self.access.lock().values().any(|&access| access != Access::None)
    }

    pub fn set_access(&self, device: CUdevice, access: Access) -> Result {
        let mut all = self.access.lock();
        all.insert(device, access);
        // Level Zero has one setting for all devices.
        let widest = all.values().copied().fold(access, Access::max);
        // SAFETY: the pieces are mapped.
        Ok(self
            .pieces
            .iter()
            .try_for_each(|(reservation, address, size)| unsafe { reservation.set_access(*address, *size, widest) })?)
    }
}
