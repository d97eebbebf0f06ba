//! Every end-to-end test, in one binary.

mod conformance;
mod programs;
