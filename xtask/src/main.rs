//! Development tasks. Each does its own set-up.

mod clients;
mod dist;
mod fuzz;
mod installed;
mod modules;
mod setup;
mod test;
mod wine;

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::Result;
use clap::Parser;
use toolchain::cuda::Nvcc;
use toolchain::{run, workspace};
use zluda_setup::cpu_runtime;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Fetch Intel's CPU runtime and the tools that the tests use.
    Setup,
    /// Build a CUDA program with nvcc, and run it on our library.
    Demo,
    /// Run the tests.
    Test(test::Options),
    /// Make a tarball for Linux and a zip file for Windows, in target/dist.
    Dist {
        /// Make only this system's.
        system: Option<dist::System>,
    },
    /// Run a cargo command, such as build or clippy, for Windows.
    #[command(disable_help_flag = true)]
    Windows {
        #[arg(required = true, allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
    /// Install real CUDA programs, and check their results.
    Clients(clients::Options),
    /// Fuzz a reader, with cargo-fuzz and nightly Rust.
    Fuzz(fuzz::Options),
    /// Run the benchmark.
    #[command(disable_help_flag = true)]
    Bench {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<OsString>,
    },
}

fn main() -> ExitCode {
    let result = match Task::parse() {
        Task::Setup => setup::everything(),
        Task::Demo => demo(),
        Task::Test(options) => test::all(&options),
        Task::Dist { system } => dist::all(system),
        Task::Windows { arguments } => toolchain::windows::cargo().and_then(|mut cargo| run(cargo.args(arguments))),
        Task::Clients(options) => clients::all(&options),
        Task::Fuzz(options) => fuzz::fuzz(&options),
        Task::Bench { arguments } => bench(&arguments),
    };
    result.inspect_err(|error| eprintln!("xtask: {error:#}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn demo() -> Result<()> {
    cpu_runtime::install()?;
    let program = Nvcc::new()?.build(&[workspace::root().join("xtask/demo/mandelbrot.cu")], &[])?;
    let folder = workspace::build_release()?;
    println!("$ LD_LIBRARY_PATH={} {}", folder.display(), program.display());
    run(Command::new(program).env("LD_LIBRARY_PATH", folder))
}

fn bench(arguments: &[OsString]) -> Result<()> {
    cpu_runtime::install()?;
    run(Command::new(workspace::build_release()?.join("bench")).args(arguments))
}
