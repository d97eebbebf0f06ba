//! A libcuda that forwards to another one and records what passes. `docs/dumps.md` describes the result.
//!
//! A call enters through [`exports`] and becomes a [`call::Call`], which goes into the [`log`]. The few functions that
//! have [`hooks`] also keep track of [`code`] and memory, so that a launch can be [`capture`]d.

mod argument;
mod call;
mod capture;
mod code;
mod exports;
mod hooks;
mod log;
mod os;
mod recorder;
mod summary;
