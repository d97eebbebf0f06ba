//! The harness for tests that go through the C ABI. `docs/testing.md` describes its settings.

mod known_failures;
mod library;
mod process;

pub use cuda_client::{Api, Argument, Buffer, Context, Kernel, Module, check};
pub use known_failures::{Verdicts, is_selected};
pub use library::{command, context, cu, library, on_nvidia, program};
pub use process::{Isolated, Limits, Outcome, supervise};
