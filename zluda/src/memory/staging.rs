//! Pinned buffers that hold the caller's bytes until a stream gets to them.

use super::Block;
use crate::prelude::*;

/// The most that a device keeps. Callers that get no buffer wait for their stream instead.
const BUDGET_BYTES: usize = 256 << 20;
const SMALLEST: usize = 4096;

#[derive(Default)]
pub struct Staging(Mutex<Buffers>);

#[derive(Default)]
struct Buffers {
    spare: Vec<Arc<Block>>,
    /// Spare or lent.
    total_bytes: usize,
}

/// A buffer on loan, which goes back when the work that reads it lets go.
pub struct Staged {
    block: Arc<Block>,
    owner: &'static Staging,
}

impl Staging {
    /// A buffer of at least `size` bytes, whatever the budget.
    pub fn take(&'static self, device: &'static Device, size: usize) -> Result<Staged> {
        let (size, mut buffers) = (size.max(SMALLEST).next_power_of_two(), self.0.lock());
        let block = match buffers.spare.iter().rposition(|block| block.size() == size) {
            Some(index) => buffers.spare.swap_remove(index),
            None => {
                while buffers.total_bytes + size > BUDGET_BYTES
                    && let Some(unfit) = buffers.spare.pop()
                {
                    buffers.total_bytes -= unfit.size();
                }
                Block::new(device, ze::MemoryKind::Host, size).inspect(|_| buffers.total_bytes += size)?
            }
        };
        Ok(Staged { block, owner: self })
    }

    pub fn free_spares(&self) {
        let buffers = &mut *self.0.lock();
        buffers.spare.drain(..).for_each(|block| buffers.total_bytes -= block.size());
    }

    pub fn has_room(&self, size: usize) -> bool {
        let buffers = self.0.lock();
        let fits = |used: usize| used + size.min(BUDGET_BYTES + 1).next_power_of_two() <= BUDGET_BYTES;
        fits(buffers.total_bytes)
            || fits(buffers.total_bytes - buffers.spare.iter().map(|block| block.size()).sum::<usize>())
    }
}

impl Staged {
    pub fn address(&self) -> u64 {
        self.block.address()
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the block is host memory, and is lent to us alone.
        unsafe { std::slice::from_raw_parts_mut(self.block.address() as *mut u8, self.block.size()) }
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        self.owner.0.lock().spare.push(self.block.clone());
    }
}
