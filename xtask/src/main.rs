//! Development tasks. Each does its own set-up.

mod setup;

use anyhow::Result;
use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Fetch Intel's CPU runtime and the tools that the tests use.
    Setup,
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Setup => setup::everything(),
    }
}
