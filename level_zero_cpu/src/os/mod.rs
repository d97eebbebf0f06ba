//! What the driver needs from the operating system.

#[cfg(unix)]
mod unix;

#[cfg(unix)]
pub use unix::*;
