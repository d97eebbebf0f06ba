//! The functions that do more than forward. Each is named after its entry point, and also serves the per-thread twin.
//!
//! They follow the application's pointers where the driver does, and its outputs only after it has reported success.
#![allow(non_snake_case, clippy::too_many_arguments)]

mod code;
mod launch;
mod lookup;
mod memory;

pub use code::*;
pub use launch::*;
pub use lookup::*;
pub use memory::*;
