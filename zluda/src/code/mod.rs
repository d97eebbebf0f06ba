//! Device code, from PTX text to the handles that applications launch.
//!
//! A [`Program`] is one load of PTX, and has a [`Kernel`] for each of its entry points on each device. A [`Module`]
//! gives a program its variables in one context, and a [`Library`] makes such modules as contexts need them.

mod build;
mod cache;
mod kernel;
mod library;
mod module;
mod program;

pub use build::Compiled;
pub use kernel::Kernel;
pub use library::{Library, LibraryKernel, Linker};
pub use module::{Function, Module};
pub use program::{LoadError, Program};
