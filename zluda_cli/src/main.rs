//! The `zluda` command.

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

/// Runs CUDA programs on Intel GPUs.
#[derive(Parser)]
#[command(name = "zluda", version)]
enum Command {
    /// Install Intel's CPU runtime, which runs kernels on machines with no Intel GPU.
    ///
    /// The runtime is proprietary. pip downloads it, and it goes into your data folder; root is not needed.
    Setup,
}

fn main() -> ExitCode {
    run(Command::parse()).unwrap_or_else(|error| {
        eprintln!("zluda: {error:#}");
        ExitCode::FAILURE
    })
}

fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Setup => println!("Intel's CPU runtime is in {}", zluda_setup::cpu_runtime::install()?.display()),
    }
    Ok(ExitCode::SUCCESS)
}
