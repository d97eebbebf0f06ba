//! The `zluda` command.

mod cache;
mod compile;
mod doctor;
mod driver;
mod dump;
mod embedded;
mod kernels;
mod replay;
mod run;
#[cfg(windows)]
mod windows;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

/// The compiler makes many small allocations, and takes a sixth longer with the system's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Runs CUDA programs on Intel GPUs.
#[derive(Parser)]
#[command(name = "zluda", version)]
enum Command {
    /// Run a CUDA program on this library.
    ///
    /// The program takes the place of this process, so signals and the exit status are its own.
    Run(run::Options),
    /// Rerun the launches in a dump, and compare the memory that they leave with the recording.
    ///
    /// It exits with 0 if all match. Otherwise it names the first launch, buffer and offset that differ. A dump holds
    /// code, so replay only one whose author you would let run a program.
    Replay(replay::Options),
    /// Install Intel's CPU runtime, which runs kernels on machines with no Intel GPU.
    ///
    /// The runtime is proprietary. pip downloads it, and it goes into your data folder; root is not needed.
    Setup,
    /// Describe this machine, say what is missing, and test the device against results from NVIDIA hardware.
    ///
    /// The report is Markdown, ready to paste into a bug report.
    Doctor(doctor::Options),
    /// Compile the kernels in a file to SPIR-V. No device is needed.
    Compile(compile::Options),
    /// Show, clear or fill the cache of compiled kernels.
    Cache(cache::Options),
}

fn main() -> ExitCode {
    dispatch(Command::parse()).unwrap_or_else(|error| {
        // A reader such as `head` has had enough.
        if error.downcast_ref::<std::io::Error>().is_none_or(|error| error.kind() != std::io::ErrorKind::BrokenPipe) {
            eprintln!("zluda: {error:#}");
        }
        ExitCode::FAILURE
    })
}

fn dispatch(command: Command) -> Result<ExitCode> {
    match command {
        Command::Run(options) => return run::run(&options),
        Command::Setup => println!("Intel's CPU runtime is in {}", zluda_setup::cpu_runtime::install()?.display()),
        Command::Replay(options) => replay::run(&options)?,
        Command::Doctor(options) => doctor::run(&options)?,
        Command::Compile(options) => compile::run(&options)?,
        Command::Cache(options) => cache::run(&options)?,
    }
    Ok(ExitCode::SUCCESS)
}
