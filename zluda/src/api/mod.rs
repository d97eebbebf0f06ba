//! The driver API: one function for each entry point, under its C name. They check arguments and leave the rest to
//! the objects.
//!
//! Each `unsafe` function has the contract of its C twin: a raw pointer is null or points to as much as CUDA's
//! documentation says. Each `unsafe` block here that has no comment of its own relies on that alone.
#![allow(non_snake_case, clippy::too_many_arguments, clippy::missing_safety_doc)]

mod attribute;
mod context;
mod copy;
mod device;
mod event;
mod fill;
mod function;
mod launch;
mod library;
mod link;
mod memory;
mod module;
mod pointer;
mod start;
mod stream;

pub use attribute::*;
pub use context::*;
pub use copy::*;
pub use device::*;
pub use event::*;
pub use fill::*;
pub use function::*;
pub use launch::*;
pub use library::*;
pub use link::*;
pub use memory::*;
pub use module::*;
pub use pointer::*;
pub use start::*;
pub use stream::*;
