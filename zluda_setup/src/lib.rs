//! Installs pinned downloads into the user's own folders. Nothing here needs root.

pub mod cpu_runtime;
mod folder;
mod wheel;

pub use folder::{install_once, is_installed};
pub use wheel::{Wheel, unpack_wheels};
