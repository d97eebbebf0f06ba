//! Compiles PTX to SPIR-V, one kernel at a time.
#![forbid(unsafe_code)]

pub mod abi;
mod error;
mod guard;
mod launch;
mod module;
mod target;

pub use error::{Error, ErrorKind, Location};
pub use launch::{Argument, ArgumentValue, Buffer, Dispatch, Launch, Specialisation, Variant};
pub use module::{Data, Module, Parameter, Resources, Signature, Variable};
pub use target::{IndexWidth, Target};
