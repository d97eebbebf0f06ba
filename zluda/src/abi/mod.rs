//! The C boundary: the exported functions, the conversion of their arguments, and the private export tables.

mod argument;
mod closed_libraries;
#[cfg(test)]
mod coverage;
mod export_tables;
mod exports;

pub use argument::{c_text, optional, slice, slice_mut};
pub use export_tables::export_table;
pub use exports::address_of;
