//! Memory layouts that generated code and the runtime share.

pub mod heap;
mod printf;
pub mod services;
pub mod texture;

/// The size of [`Buffer::Scratch`](crate::Buffer::Scratch).
pub const SCRATCH_BYTES: usize = 64;

/// Where in the scratch buffer blocks draw their numbers. Cooperative groups use the start.
pub(crate) const TICKET_OFFSET: u64 = 32;

/// Where in the scratch buffer the device runtime's grid barrier counts arrivals.
pub(crate) const ARRIVALS_OFFSET: u64 = SCRATCH_BYTES as u64 - 8;
