//! Tests on the CPU driver under the real Level Zero loader, with its validation layer and leak checker.

use std::ffi::OsString;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::intel_gpu::{Release, Stack};

/// What cargo starts a test with. The tests start their children with it too.
pub const RUNNER: &str = "CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_RUNNER";
pub const LEAK_CHECKER: &str = "ZEL_ENABLE_BASIC_LEAK_CHECKER";

/// The environment for `cargo test`, with the CPU driver that lies beside `library`.
pub fn environment(library: &Path) -> Result<Vec<(&'static str, OsString)>> {
    // The loader needs a newer C library than the machine may have.
    let linker = Stack::fetch(Release::Current)?.command("", &[])?;
    let runner = [linker.get_program()].into_iter().chain(linker.get_args()).collect::<Vec<_>>().join(" ".as_ref());
    let switches = ["ZE_ENABLE_VALIDATION_LAYER", "ZE_ENABLE_PARAMETER_VALIDATION", LEAK_CHECKER];
    let driver = library.with_file_name("liblevel_zero_cpu.so");
    let paths = [(RUNNER, runner), ("ZE_ENABLE_ALT_DRIVERS", driver.into())];
    Ok(switches.map(|name| (name, "1".into())).into_iter().chain(paths).collect())
}

/// Fails if a process's standard error reports a leak of anything but the one context that it keeps for good.
pub fn check_for_leaks(stderr: &str) -> Result<()> {
    let leaks: Vec<_> =
        stderr.lines().filter(|line| line.contains("LEAK") && !line.contains("zeContextCreate")).collect();
    ensure!(leaks.is_empty(), "Level Zero objects leaked:\n{}", leaks.join("\n"));
    Ok(())
}
