//! What the driver needs from the operating system.

#[cfg(unix)]
mod unix;
#[cfg(unix)]
mod unix_signals;
#[cfg(windows)]
mod windows;
#[cfg(windows)]
mod windows_exceptions;

#[cfg(unix)]
pub use {unix::*, unix_signals::*};
#[cfg(windows)]
pub use {windows::*, windows_exceptions::*};
