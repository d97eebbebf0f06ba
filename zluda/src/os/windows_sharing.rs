//! Nothing passes between processes here.

use std::io::{self, ErrorKind::Unsupported};
use std::sync::atomic::AtomicU64;

pub fn duplicate(_descriptor: i32) -> io::Result<i32> {
    Err(Unsupported.into())
}

pub fn with_descriptor_of<T>(_process: u32, _descriptor: i32, _work: impl FnOnce(i32) -> T) -> io::Result<T> {
    Err(Unsupported.into())
}

pub fn size_behind(_descriptor: i32) -> io::Result<u64> {
    Err(Unsupported.into())
}

pub fn token(_value: u64) -> io::Result<i32> {
    Err(Unsupported.into())
}

pub use size_behind as read_token;

pub fn is_running(_process: u64) -> bool {
    false
}

pub struct SharedPage {
    pub name: [u64; 3],
}

impl SharedPage {
    pub fn new() -> io::Result<Self> {
        Err(Unsupported.into())
    }

    pub fn open(_name: [u64; 3]) -> io::Result<Self> {
        Self::new()
    }

    pub fn words(&self) -> &[AtomicU64] {
        &[]
    }
}
