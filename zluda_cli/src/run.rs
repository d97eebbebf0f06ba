//! `zluda run`.

use std::env;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};
use clap::Args;

use crate::driver;
use crate::dump::{self, Recording};

const SEARCH_PATH: &str = if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" };
const NVCC_FLAGS: &str = "NVCC_APPEND_FLAGS";

#[derive(Args)]
pub struct Options {
    /// The program, then its arguments.
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
    #[command(flatten)]
    dump: dump::Options,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let (program, arguments) = options.command.split_first().context("no program was named")?;
    let recording = options.dump.prepare()?;
    let library = recording.as_ref().map_or_else(driver::library, |recording| Ok(recording.recorder.clone()))?;
    Ok(become_program(Command::new(program).args(arguments).envs(environment(recording)?), &library).unwrap_or_else(
        |error| {
            eprintln!("zluda: cannot run {}: {error}", program.display());
            // The statuses that shells give.
            ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 })
        },
    ))
}

/// Being variables, these hold for the program's children too.
fn environment(recording: Option<Recording>) -> Result<Vec<(&'static str, OsString)>> {
    let mut folder = driver::library()?;
    folder.pop();
    let mut variables = match recording {
        None => vec![first_on(SEARCH_PATH, &[&folder])?],
        Some(Recording { recorder, variables, is_on_our_driver }) => {
            // Our NVML belongs with our driver only.
            let folders = Vec::from_iter(recorder.parent().into_iter().chain(is_on_our_driver.then_some(&*folder)));
            [variables, vec![first_on(SEARCH_PATH, &folders)?]].concat()
        }
    };

    // A cubin holds its PTX only if it has line information.
    let mut nvcc_flags = env::var_os(NVCC_FLAGS).unwrap_or_default();
    if !nvcc_flags.to_string_lossy().split_whitespace().any(|flag| flag == "-lineinfo") {
        nvcc_flags.push(if nvcc_flags.is_empty() { "-lineinfo" } else { " -lineinfo" });
    }
    variables.push((NVCC_FLAGS, nvcc_flags));
    if cfg!(target_os = "linux") {
        let interposer = driver::existing(folder.join("libzluda_interpose.so"))?;
        variables.push(first_on("LD_AUDIT", &[&interposer])?);
    }
    Ok(variables)
}

/// The list of paths in `variable`, with `entries` first and only there.
fn first_on(variable: &'static str, entries: &[&Path]) -> Result<(&'static str, OsString)> {
    // An empty variable must not become an empty entry, which would mean the working folder.
    let inherited = env::var_os(variable).filter(|value| !value.is_empty());
    let others = inherited.iter().flat_map(env::split_paths).filter(|other| !entries.contains(&&**other));
    let list = env::join_paths(entries.iter().map(|entry| entry.to_path_buf()).chain(others));
    Ok((variable, list.with_context(|| format!("{} cannot go in {variable}", entries[0].display()))?))
}

#[cfg(unix)]
fn become_program(command: &mut Command, _library: &Path) -> io::Result<ExitCode> {
    Err(std::os::unix::process::CommandExt::exec(command))
}

#[cfg(windows)]
fn become_program(command: &mut Command, library: &Path) -> io::Result<ExitCode> {
    std::process::exit(crate::windows::run_with_library(command, library)?.code().unwrap_or(1))
}
