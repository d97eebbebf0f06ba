//! The heap behind device-side `malloc`: zeroed device memory that starts with a header.

/// The bytes to allocate for a heap that serves `limit` bytes.
pub fn allocation_bytes(limit: u64) -> u64 {
    limit
}

/// What to write at the start of the zeroed allocation.
pub fn header(limit: u64) -> Vec<u8> {
    limit.to_le_bytes().to_vec()
}
