//! Every end-to-end test, in one binary.

mod accesses;
mod api;
mod command;
mod conformance;
mod differential;
mod edge_values;
mod kernels;
mod programs;
