//! `zluda doctor`.

mod machine;
mod self_test;

use std::env;

use anyhow::{Context as _, Result};
use clap::Args;

use crate::driver;

#[derive(Args)]
pub struct Options {
    /// The CUDA device to test. ZLUDA_DEVICE=gpu or cpu chooses the kind.
    #[arg(long, default_value_t = 0, value_name = "NUMBER")]
    device: i32,
    /// Run all 1,830 recorded cases, not one in six.
    #[arg(long)]
    all: bool,
    /// Be the process that runs the cases.
    #[arg(long, hide = true)]
    worker: bool,
}

pub fn run(options: &Options) -> Result<()> {
    if options.worker {
        return self_test::serve(&driver::context(options.device)?);
    }
    println!("# zluda {} on {} {}", env!("CARGO_PKG_VERSION"), env::consts::OS, env::consts::ARCH);
    machine::describe();

    println!("\n## Self-test\n");
    let context = driver::context(options.device).context("the self-test did not run, since no device started")?;
    println!("Device {}: {}\n", options.device, context.device_name()?);
    self_test::run(options.device, if options.all { 1 } else { 6 })
}
