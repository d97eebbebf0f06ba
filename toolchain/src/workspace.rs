//! This checkout and what it builds.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate lies in the workspace")
}

pub fn target() -> PathBuf {
    env::var_os("CARGO_TARGET_DIR").map_or_else(|| root().join("target"), |folder| root().join(folder))
}

/// Cargo, as a user would run it in the checkout.
pub fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // Build scripts watch these, so inheriting the ones that cargo set for us would rebuild their crates.
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            cargo.env_remove(name);
        }
    }
    cargo.current_dir(root());
    cargo
}

/// A cargo command on the release profile. Always naming the same packages keeps cargo's choice of features, so that
/// nothing is compiled twice.
pub fn release(verb: &str) -> Command {
    let mut cargo = cargo();
    cargo.args([verb, "--release", "--workspace", "--exclude=generate"]);
    cargo
}

/// Makes a release build, and returns the folder that holds `libcuda.so.1` and the `zluda` command.
pub fn build_release() -> Result<PathBuf> {
    crate::run(&mut release("build"))?;
    Ok(target().join("release"))
}
