//! Memory, from the blocks that Level Zero gives to the allocations that applications see.

mod allocation;
mod block;
mod staging;

pub use allocation::{Allocation, Kind};
pub use block::Block;
pub use staging::Staging;
