//! Compiles PTX to SPIR-V, one kernel at a time.
//!
//! [`Module::link`] reads text into syntax trees and links them. [`Module::compile`] lowers one kernel to an SSA form,
//! runs the passes on it, and emits a [`Variant`].
#![forbid(unsafe_code)]

pub mod abi;
mod analysis;
mod data;
mod emit;
mod error;
mod ir;
mod launch;
pub mod limits;
mod lower;
mod module;
mod passes;
mod program;
mod syntax;
mod target;

pub use data::{Data, Reference, Variable};
pub use error::{Error, ErrorKind, Location};
pub use launch::{Argument, ArgumentValue, Buffer, Dispatch, LARGEST_BUFFER, Launch, Specialisation, Variant};
pub use lower::coverage;
pub use module::{Module, Parameter, Resources, Signature};
pub use target::{Addressing, Target, WorkItems};
