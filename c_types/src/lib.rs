//! How the generated bindings spell C handles, enums and structs.
#![no_std]

/// An opaque handle. It is a number rather than a pointer, since nobody on the caller's side may follow it.
#[macro_export]
macro_rules! handle {
    ($name:ident) => {
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(pub usize);

        impl core::fmt::Debug for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter) -> core::fmt::Result {
                write!(f, "{:#x}", self.0)
            }
        }

        impl From<usize> for $name {
            fn from(value: usize) -> Self {
                Self(value)
            }
        }

        impl From<$name> for usize {
            fn from(handle: $name) -> Self {
                handle.0
            }
        }
    };
}

/// A C enum. It is an integer, so that values which we do not know are legal.
#[macro_export]
macro_rules! enumeration {
    ($name:ident: $integer:ty; $($constant:ident = $value:expr,)*) => {
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(transparent)]
        pub struct $name(pub $integer);

        $(pub const $constant: $name = $name($value);)*

        impl $name {
            /// The first constant with this value.
            pub fn name(self) -> Option<&'static str> {
                const NAMES: &[($integer, &str)] = &[$(($value, stringify!($constant))),*];
                NAMES.iter().find(|(value, _)| *value == self.0).map(|(_, name)| *name)
            }
        }

        impl core::fmt::Debug for $name {
            fn fmt(&self, f: &mut core::fmt::Formatter) -> core::fmt::Result {
                match self.name() {
                    Some(name) => f.write_str(name),
                    None => write!(f, "{}({})", stringify!($name), self.0),
                }
            }
        }
    };
}

/// `Default` for a C struct or union.
#[macro_export]
macro_rules! zeroed_default {
    ($name:ident) => {
        impl Default for $name {
            fn default() -> Self {
                // SAFETY: C types hold numbers, raw pointers and optional functions, for all of which zero is valid.
                unsafe { core::mem::zeroed() }
            }
        }
    };
}
