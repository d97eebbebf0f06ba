//! Owned Level Zero objects.
//!
//! Level Zero neither keeps objects alive while the device uses them nor checks addresses, so whatever appends work
//! is `unsafe`. Addresses are `u64`, since the host may not follow those of device memory.

/// Calls a Level Zero function through `$api`, and gives a [`Result`].
macro_rules! call {
    ($api:expr, $name:ident($($argument:expr),*)) => {
        $crate::Error::check(stringify!($name), ($api.$name)($($argument),*))
    };
}

/// Like `call!`, for a function whose last argument receives its result.
macro_rules! get {
    ($api:expr, $name:ident($($argument:expr),*)) => { get!($api, $name($($argument),*), Default::default()) };
    ($api:expr, $name:ident($($argument:expr),*), $initial:expr) => {{
        let mut result = $initial;
        call!($api, $name($($argument,)* &mut result)).map(|()| result)
    }};
}

/// Like `call!`, for a function whose last arguments are a count and an array of that many `$element`.
macro_rules! list {
    ($api:expr, $name:ident($($argument:expr),*), $element:expr) => {{
        let mut count = 0;
        call!($api, $name($($argument,)* &mut count, std::ptr::null_mut())).and_then(|()| {
            let mut elements = vec![$element; count as usize];
            call!($api, $name($($argument,)* &mut count, elements.as_mut_ptr())).map(|()| elements)
        })
    }};
}

/// A structure with its type tag, the given fields, and zero elsewhere.
macro_rules! tagged {
    ($type:ident, $tag:ident $(, $field:ident: $value:expr)*) => {
        $type { stype: $tag, $($field: $value,)* ..Default::default() }
    };
}

mod command_list;
mod context;
mod device;
mod driver;
mod event;
mod kernel;
mod memory;

pub use command_list::{CommandList, Strided};
pub use context::Context;
pub use device::{Device, Properties};
pub use driver::{DeviceKind, Driver};
pub use event::{Event, EventPool};
pub use kernel::{BuildError, Code, Kernel};
pub use level_zero_sys as sys;
pub use memory::{Access, ForeignMemory, IpcHandle, Memory, MemoryKind, PhysicalMemory, Reservation, Sharing};

use std::fmt;
use sys::{ZE_RESULT_NOT_READY, ZE_RESULT_SUCCESS, ze_result_t};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error {
    pub function: &'static str,
    pub code: ze_result_t,
}

pub type Result<T = ()> = std::result::Result<T, Error>;

impl Error {
    fn check(function: &'static str, code: ze_result_t) -> Result {
        if code == ZE_RESULT_SUCCESS { Ok(()) } else { Err(Self { function, code }) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} returned {:?}", self.function, self.code)
    }
}

impl std::error::Error for Error {}

/// Whether to wait for work to end, or only to ask whether it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Patience {
    Wait,
    Poll,
}

impl Patience {
    /// Whether the work has ended, by a function that takes a timeout.
    fn ended(self, synchronize: impl FnOnce(u64) -> Result) -> Result<bool> {
        match synchronize(if self == Self::Wait { u64::MAX } else { 0 }) {
            Err(error) if error.code == ZE_RESULT_NOT_READY => Ok(false),
            result => result.map(|()| true),
        }
    }
}

/// For destructors, which have nobody to return an error to.
fn log_failure(result: Result) {
    if let Err(error) = result {
        log::warn!("{error}");
    }
}

fn text(characters: &[sys::c_char]) -> String {
    let bytes: Vec<u8> = characters.iter().map(|&c| c as u8).take_while(|&byte| byte != 0).collect();
    String::from_utf8_lossy(&bytes).into_owned()
}
