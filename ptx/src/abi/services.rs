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
    /// Held during a 128-bit atomic.
    pub lock: u32,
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

/// A record is its size in four bytes, its kind in one, and then its contents.
#[derive(Clone, Copy)]
pub(crate) enum RecordKind {
    /// The format, with each argument after the character that asks for it.
    Print = 1,
    /// The line, block and thread, then the file, function and condition.
    Assert = 2,
}

/// The letters that end a directive of `printf`.
pub(crate) const CONVERSIONS: &[u8] = b"diouxXcaAeEfFgGpsn";

/// Formats the first `min(used, capacity)` bytes that follow the header.
pub fn render(mut records: &[u8]) -> Output {
    let mut output = Output::default();
    while let Some(size) = records.first_chunk().map(|&size| u32::from_le_bytes(size) as usize)
        && let Some(([_, _, _, _, kind, contents @ ..], rest)) = records.split_at_checked(size)
    {
        let mut contents = Contents(contents);
        if *kind == RecordKind::Assert as u8 {
            output.stderr.extend(assertion(&mut contents).unwrap_or_default());
        } else {
            super::printf::format(&mut contents, &mut output.stdout);
        }
        records = rest;
    }
    output
}

/// The unread part of a record.
pub(super) struct Contents<'a>(pub &'a [u8]);

impl<'a> Contents<'a> {
    pub fn bytes<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    pub fn string(&mut self) -> Option<&'a [u8]> {
        let [is_null] = self.bytes()?;
        let text = self.0.split_off(..self.0.iter().position(|&byte| byte == 0)?)?;
        self.bytes::<1>()?;
        Some(if is_null == 0 { text } else { b"(null)" })
    }
}

fn assertion(contents: &mut Contents) -> Option<Vec<u8>> {
    let mut number = || contents.bytes().map(u32::from_le_bytes);
    let line = format!(":{}: ", number()?);
    let mut triple = || Some(format!("[{},{},{}]", number()?, number()?, number()?));
    let place = format!(": block: {}, thread: {} Assertion `", triple()?, triple()?);
    let (file, function, condition) = (contents.string()?, contents.string()?, contents.string()?);
    Some([file, line.as_bytes(), function, place.as_bytes(), condition, b"` failed.\n"].concat())
}
