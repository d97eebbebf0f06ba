//! Facts about a function, which passes act on.

mod divergence;
mod lanes;
mod waits;

pub use divergence::Divergence;
pub use lanes::{Among, Lanes, Shape};
pub use waits::Waits;
