//! Why PTX was refused.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The text is not legal PTX, or is past a documented limit.
    Invalid,
    /// Legal PTX that this compiler or this target cannot run.
    Unsupported,
    /// A fault in the compiler.
    Internal,
}

/// A place in the PTX text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// Counted from 1.
    pub line: usize,
    /// Counted from 1, in characters.
    pub column: usize,
    /// The text around that place.
    pub excerpt: String,
}

/// Displays as a complete message: kernel, line, column, cause and the offending text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub kernel: Option<String>,
    pub location: Option<Box<Location>>,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if let Some(kernel) = &self.kernel {
            write!(f, "kernel {kernel}: ")?;
        }
        if let Some(location) = &self.location {
            write!(f, "line {}, column {}: ", location.line, location.column)?;
        }
        if self.kind == ErrorKind::Internal {
            write!(f, "internal compiler error: ")?;
        }
        write!(f, "{}", self.message)?;
        match &self.location {
            Some(location) => write!(f, "\n    {}", location.excerpt),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Error {}

impl Location {
    const EXCERPT_REACH: usize = 100;

    fn find(text: &str, offset: usize) -> Self {
        let offset = text.floor_char_boundary(offset);
        let line_start = text[..offset].rfind('\n').map_or(0, |newline| newline + 1);
        let line_end = text[offset..].find('\n').map_or(text.len(), |newline| offset + newline);
        let start = text.floor_char_boundary(line_start.max(offset.saturating_sub(Self::EXCERPT_REACH)));
        let end = text.floor_char_boundary(line_end.min(offset + Self::EXCERPT_REACH));
        Self {
            line: text[..offset].bytes().filter(|&byte| byte == b'\n').count() + 1,
            column: text[line_start..offset].chars().count() + 1,
            excerpt: text[start..end].trim().replace(char::is_control, " "),
        }
    }
}

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), kernel: None, location: None }
    }

    /// Places the error at a byte of `text`, unless it has a place already.
    pub(crate) fn at(mut self, text: &str, offset: u32) -> Self {
        self.location.get_or_insert_with(|| Box::new(Location::find(text, offset as usize)));
        self
    }

    pub(crate) fn in_kernel(mut self, name: &str) -> Self {
        self.kernel = Some(name.into());
        self
    }
}

macro_rules! invalid {
    ($($message:tt)*) => { $crate::Error::new($crate::ErrorKind::Invalid, format!($($message)*)) };
}

macro_rules! unsupported {
    ($($message:tt)*) => { $crate::Error::new($crate::ErrorKind::Unsupported, format!($($message)*)) };
}

macro_rules! internal {
    ($($message:tt)*) => { $crate::Error::new($crate::ErrorKind::Internal, format!($($message)*)) };
}

pub(crate) use {internal, invalid, unsupported};
