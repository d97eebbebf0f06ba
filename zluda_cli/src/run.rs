//! `zluda run`.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::{Command, ExitCode};
use std::{env, iter};

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::driver;

const SEARCH_PATH: &str = if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" };
const NVCC_FLAGS: &str = "NVCC_APPEND_FLAGS";

#[derive(Args)]
pub struct Options {
    /// The program, then its arguments.
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let (program, arguments) = options.command.split_first().context("no program was named")?;
    Ok(become_program(Command::new(program).args(arguments).envs(environment()?)).unwrap_or_else(|error| {
        eprintln!("zluda: cannot run {}: {error}", program.display());
        // The statuses that shells give.
        ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 })
    }))
}

/// Being variables, these hold for the program's children too.
fn environment() -> Result<Vec<(&'static str, OsString)>> {
    let mut folder = driver::library()?;
    folder.pop();
    let mut variables = vec![first_on(SEARCH_PATH, &folder)?];

    // A cubin holds its PTX only if it has line information.
    let mut nvcc_flags = env::var_os(NVCC_FLAGS).unwrap_or_default();
    if !nvcc_flags.to_string_lossy().split_whitespace().any(|flag| flag == "-lineinfo") {
        nvcc_flags.push(if nvcc_flags.is_empty() { "-lineinfo" } else { " -lineinfo" });
    }
    variables.push((NVCC_FLAGS, nvcc_flags));
    if cfg!(target_os = "linux") {
        let interposer = folder.join("libzluda_interpose.so");
        ensure!(interposer.exists(), "{} is missing; `cargo build --release` builds it", interposer.display());
        variables.push(first_on("LD_AUDIT", &interposer)?);
    }
    Ok(variables)
}

/// The list of paths in `variable`, with `entry` first and only there.
fn first_on(variable: &'static str, entry: &Path) -> Result<(&'static str, OsString)> {
    // An empty variable must not become an empty entry, which would mean the working folder.
    let inherited = env::var_os(variable).filter(|value| !value.is_empty());
    let others = inherited.iter().flat_map(env::split_paths).filter(|other| other != entry);
    let list = env::join_paths(iter::once(entry.to_owned()).chain(others));
    Ok((variable, list.with_context(|| format!("{} cannot go in {variable}", entry.display()))?))
}

#[cfg(unix)]
fn become_program(command: &mut Command) -> io::Result<ExitCode> {
    Err(std::os::unix::process::CommandExt::exec(command))
}

#[cfg(not(unix))]
fn become_program(command: &mut Command) -> io::Result<ExitCode> {
    std::process::exit(command.status()?.code().unwrap_or(1))
}
