//! Facts about a function, which passes act on.

mod divergence;
mod item;
mod lanes;
mod lone;
mod loops;
mod moving;
mod origins;
mod residue;
mod vectors;
mod waits;

pub use divergence::Divergence;
pub use item::value_in_item;
pub use lanes::{Among, Lanes, Shape};
pub use loops::Loops;
pub use origins::{Origin, origins};
pub use residue::{Residue, residue};
pub use vectors::Vectors;
pub use waits::Waits;
