//! `zluda run`.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::process::{Command, ExitCode};
use std::{env, iter};

use anyhow::{Context, Result};
use clap::Args;

use crate::driver;

const SEARCH_PATH: &str = if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" };

#[derive(Args)]
pub struct Options {
    /// The program, then its arguments.
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let mut folder = driver::library()?;
    folder.pop();
    // An empty variable must not become an empty entry, which would mean the working folder.
    let inherited = env::var_os(SEARCH_PATH).filter(|value| !value.is_empty());
    let search = env::join_paths(iter::once(folder.clone()).chain(inherited.iter().flat_map(env::split_paths)))
        .with_context(|| format!("{} cannot go in {SEARCH_PATH}", folder.display()))?;

    let (program, arguments) = options.command.split_first().context("no program was named")?;
    Ok(become_program(Command::new(program).args(arguments).env(SEARCH_PATH, search)).unwrap_or_else(|error| {
        eprintln!("zluda: cannot run {}: {error}", program.display());
        // The statuses that shells give.
        ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 })
    }))
}

#[cfg(unix)]
fn become_program(command: &mut Command) -> io::Result<ExitCode> {
    Err(std::os::unix::process::CommandExt::exec(command))
}

#[cfg(not(unix))]
fn become_program(command: &mut Command) -> io::Result<ExitCode> {
    std::process::exit(command.status()?.code().unwrap_or(1))
}
