//! Memory, from the blocks that Level Zero gives to the allocations, arrays and textures that applications see.

mod advice;
mod allocation;
pub mod array;
mod block;
pub mod mapping;
mod pool;
mod reference;
mod staging;
pub mod texture;

pub use advice::Advice;
pub use allocation::{Allocation, Kind};
pub use array::{Array, Format, MipmappedArray};
pub use block::Block;
pub use mapping::{Mapping, Physical};
pub use pool::{Gauge, Origin, Pool, Pooled};
pub use reference::{Binding, Reference};
pub use staging::Staging;
pub use texture::Texture;
