//! Memory layouts that generated code and the runtime share.

pub mod heap;
pub mod services;
pub mod texture;

/// The size of [`Buffer::Scratch`](crate::Buffer::Scratch).
pub const SCRATCH_BYTES: usize = 64;
