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
