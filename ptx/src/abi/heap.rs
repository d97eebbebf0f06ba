//! The heap behind device-side `malloc`: zeroed device memory that starts with a header.
//!
//! Blocks hold a power of two of granules, and are never split or joined.

/// The unit of allocation, and the alignment of every block.
pub(crate) const GRANULE: u64 = 16;

/// Rounding up, each block's own granule, and free blocks of other sizes all take room beyond the limit.
const SLACK: u64 = 4;

#[repr(C)]
pub(crate) struct Header {
    pub limit: u64,
    /// The first granule that has never been handed out.
    pub unused: u64,
    /// The number of granules.
    pub end: u64,
    pub live_bytes: u64,
    pub free_lists: [u64; 32],
}

const HEADER_BYTES: u64 = size_of::<Header>() as u64;

/// The bytes to allocate for a heap that serves `limit` bytes.
pub fn allocation_bytes(limit: u64) -> u64 {
    limit.saturating_mul(SLACK).saturating_add(HEADER_BYTES).min(GRANULE << 32)
}

/// What to write at the start of the zeroed allocation.
pub fn header(limit: u64) -> Vec<u8> {
    [limit.min(GRANULE << 31), HEADER_BYTES / GRANULE, allocation_bytes(limit) / GRANULE].map(u64::to_le_bytes).concat()
}
