//! The libcuda under test.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use cuda_client::{Api, Context};
use toolchain::workspace;

pub(crate) const LIBRARY_VARIABLE: &str = "ZLUDA_TEST_LIBRARY";

/// The `libcuda.so.1` that `ZLUDA_TEST_LIBRARY` names, or else a fresh release build of ours.
pub fn library() -> &'static Path {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| match env::var_os(LIBRARY_VARIABLE) {
        Some(path) => std::path::absolute(workspace::root().join(path)).expect("the library's path"),
        None => workspace::build_release().expect("building the driver").join("libcuda.so.1"),
    });
    &PATH
}

/// The `zluda` command that lies beside the library.
pub fn command() -> &'static Path {
    static PATH: LazyLock<PathBuf> = LazyLock::new(|| library().with_file_name("zluda"));
    &PATH
}

/// Whether the library is NVIDIA's, which is the case when our CPU driver does not lie beside it.
pub fn on_nvidia() -> bool {
    !library().with_file_name("liblevel_zero_cpu.so").exists()
}

/// The raw entry points. Nothing has been called yet, not even `cuInit`.
pub fn cu() -> &'static Api {
    static API: LazyLock<&Api> = LazyLock::new(|| Api::open(library()).expect("loading the driver"));
    &API
}

/// Makes device 0's primary context current. All tests in a process share it; see [`Isolated`](crate::Isolated).
pub fn context() -> Context {
    Context::primary(cu(), 0).expect("starting the driver")
}

/// A command that will find the library under test as `libcuda.so.1`.
pub fn program(path: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(path);
    command.env("LD_LIBRARY_PATH", library().parent().expect("the library's folder"));
    command
}
