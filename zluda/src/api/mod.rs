//! The driver API: one function for each entry point, under its C name. They check arguments and leave the rest to
//! the objects.
//!
//! Each `unsafe` function has the contract of its C twin: a raw pointer is null or points to as much as CUDA's
//! documentation says. Each `unsafe` block here that has no comment of its own relies on that alone.
#![allow(non_snake_case, clippy::too_many_arguments, clippy::missing_safety_doc)]

mod array;
mod attribute;
mod batch;
mod capture;
mod context;
mod copy;

mod device;
mod event;
mod executable;
mod fill;
mod function;
mod graph;
mod launch;
mod legacy_launch;
mod library;
mod link;
mod location;
mod logs;
mod managed;
mod mapping;
mod memory;
mod module;
mod node;
mod pointer;
mod pool;
mod reference;
mod sharing;
mod start;
mod stream;

pub use array::*;
pub use attribute::*;
pub use batch::*;
pub use capture::*;
pub use context::*;
pub use copy::*;

pub use device::*;
pub use event::*;
pub use executable::*;
pub use fill::*;
pub use function::*;
pub use graph::*;
pub use launch::*;
pub use legacy_launch::*;
pub use library::*;
pub use link::*;
pub use logs::*;
pub use managed::*;
pub use mapping::*;
pub use memory::*;
pub use module::*;
pub use node::*;
pub use pointer::*;
pub use pool::*;
pub use reference::*;
pub use sharing::*;
pub use start::*;
pub use stream::*;
