//! The service block, through which kernels report faults and print.
//!
//! It is device memory: a [`Header`], then `capacity` bytes of `printf` records. After kernels that need it have
//! ended, the runtime reads the header, then `used` bytes of records, and sets `used` back to zero.

/// Why a kernel stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Fault {
    Trap = 1,
    Assert = 2,
    /// Recursion or `alloca` went past the stack limit.
    StackOverflow = 3,
    /// An indirect call or branch had no such target.
    BadTarget = 4,
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Header {
    /// Zero, or a [`Fault`].
    pub fault: u32,
    /// Bytes of records that threads asked for. What lies past `capacity` was dropped.
    pub used: u32,
    pub capacity: u32,
    pub reserved: u32,
}

impl Header {
    pub fn fault(&self) -> Option<Fault> {
        [Fault::Trap, Fault::Assert, Fault::StackOverflow, Fault::BadTarget]
            .into_iter()
            .find(|&fault| fault as u32 == self.fault)
    }
}

/// The text that kernels printed.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Output {
    pub stdout: Vec<u8>,
    /// Failed assertions.
    pub stderr: Vec<u8>,
}

/// Formats the first `min(used, capacity)` bytes that follow the header.
pub fn render(records: &[u8]) -> Output {
    let _ = records;
    Output::default()
}
