//! What the driver needs from the operating system.

#[cfg(unix)]
mod unix;
#[cfg(unix)]
mod unix_signals;

#[cfg(unix)]
pub use {unix::*, unix_signals::*};
