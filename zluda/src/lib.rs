//! The CUDA driver API on Level Zero.
//!
//! A call enters through [`abi`], which converts its arguments. A function of the same name in [`api`] checks them
//! and calls on the objects: [`context`]s, [`code`], [`memory`], and the streams and events of [`work`].

mod abi;
mod api;
mod code;
mod context;
mod device;
mod driver;
mod error;
mod exit;
mod graph;
mod handle;
mod logging;
mod memory;
mod nvml;
mod os;
mod settings;
mod sharing;
mod teardown;
mod work;

/// What nearly every module needs.
mod prelude {
    pub use crate::context::{Context, current};
    pub use crate::device::Device;
    pub use crate::error::Error::{self, *};
    pub use crate::error::{Result, ensure, valid};
    pub use crate::handle::{Held, Object, Table, unique};
    pub use cuda_api::*;
    pub use level_zero::{self as ze, Patience};
    pub use parking_lot::{Mutex, RwLock};
    pub use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
    pub use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, AtomicU64};
    pub use std::sync::{Arc, OnceLock};
}
