//! One Level Zero allocation, counted against its device.

use crate::prelude::*;
use ze::MemoryKind;

/// NVIDIA's driver aligns and pads to this, and some programs overrun their buffers by less without knowing.
pub const ALIGNMENT: usize = 512;

pub struct Block {
    memory: ze::Memory,
    start: usize,
    size: usize,
    /// `None` for host memory.
    counted_by: Option<&'static Device>,
}

/// How far into its memory a block starts. Thus no block starts where another ends, and seldom a round distance from
/// another, which [`ptx::Launch::is_buffer`] asks for. Large arrays also stay out of each other's cache sets.
fn stagger(size: usize) -> usize {
    ALIGNMENT * (1 + if size < 64 << 10 { 0 } else { unique::<usize>() % 61 })
}

impl Block {
    pub fn new(device: &'static Device, kind: MemoryKind, size: usize) -> Result<Arc<Self>> {
        Self::aligned(device, kind, size, ALIGNMENT)
    }

    pub fn aligned(device: &'static Device, kind: MemoryKind, size: usize, alignment: usize) -> Result<Arc<Self>> {
        let padded = size.max(1).checked_next_multiple_of(ALIGNMENT).ok_or(OutOfMemory)?;
        let start = if kind == MemoryKind::Device && alignment <= ALIGNMENT { stagger(size) } else { 0 };
        let padded = padded.checked_add(start).ok_or(OutOfMemory)?;
        let memory = ze::Memory::new(&device.ze_context, &device.ze, kind, padded, alignment.max(ALIGNMENT))?;
        let counted_by = (kind != MemoryKind::Host).then_some(device);
        counted_by.inspect(|device| _ = device.allocated_bytes.fetch_add(padded as u64, Relaxed));
        Ok(Arc::new(Self { memory, start, size, counted_by }))
    }

    pub fn address(&self) -> u64 {
        self.memory.address() + self.start as u64
    }

    /// What another process opens, and where the block starts in that.
    pub fn share(&self) -> Result<(ze::IpcHandle, usize)> {
        Ok((self.memory.share()?, self.start))
    }

    pub fn size(&self) -> usize {
        self.size
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.counted_by.inspect(|device| _ = device.allocated_bytes.fetch_sub(self.memory.size() as u64, Relaxed));
    }
}
