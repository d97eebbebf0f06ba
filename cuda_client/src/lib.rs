//! Opens any libcuda, ours or NVIDIA's, and calls it as an application would.
//!
//! [`Api`] has every entry point as it is in C. [`Context`] and what it makes wrap the common ones.

mod api;
mod context;

pub use api::{Api, check};
pub use context::{Argument, Buffer, Context, Kernel, Module};
