//! The benchmark. `docs/performance.md` describes the method.

mod cuda;
mod kernels;
mod opencl;
mod suite;
mod timing;
mod workload;

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use clap::Parser;
use cuda_client::{Api, Context};
use opencl::OpenCl;
use toolchain::workspace;

/// Times CUDA kernels through our library against OpenCL C on the same device.
#[derive(Parser)]
#[command(bin_name = "cargo xtask bench")]
struct Options {
    /// Run only the kernels whose name or kind contains one of these.
    filters: Vec<String>,
    /// Take the best of 6 runs, not 24.
    #[arg(long)]
    quick: bool,
    /// Use every core. Timings are less steady.
    #[arg(long)]
    all_cores: bool,
    /// The libcuda.so.1 to measure [default: a fresh release build].
    #[arg(long)]
    library: Option<PathBuf>,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let mut workloads = suite::workloads();
    let matches = |text: &str| options.filters.iter().any(|filter| text.contains(filter));
    workloads.retain(|workload| options.filters.is_empty() || matches(workload.name) || matches(workload.kind));
    ensure!(!workloads.is_empty(), "no kernel matches");

    let library = options.library.clone().map_or_else(workspace::build_driver, Ok)?;

    if !options.all_cores {
        // Before the runtime starts, so that its threads inherit this.
        let core = core_affinity::get_core_ids().and_then(|mut cores| cores.pop()).context("cannot list cores")?;
        ensure!(core_affinity::set_for_current(core), "cannot pin to one core");
    }
    let context = Context::primary(Api::open(&std::path::absolute(library)?)?, 0)?;
    let device = context.device_name()?;
    let opencl = if device.contains("CPU") { OpenCl::on_cpu() } else { OpenCl::on_gpu() }?;

    println!("{device}; PTX is in {}\n", workload::output_folder()?.display());
    println!("{:16} {:15} {:>10} {:>10} {:>10} {:>9}", "kernel", "kind", "ours, us", "int, us", "long, us", "speed-up");
    let mut speed_ups = Vec::new();
    for workload in &workloads {
        print!("{:16} {:15} ", workload.name, workload.kind);
        match kernels::measure(context, &opencl, workload, if options.quick { 6 } else { 24 }) {
            Ok(times) => {
                let [ours, narrow, wide] = [times.ours, times.twins[0], times.twins[1]].map(|seconds| seconds * 1e6);
                println!("{ours:10.0} {narrow:10.0} {wide:10.0} {:9.2}", times.speed_up());
                speed_ups.push(times.speed_up());
            }
            Err(error) => println!("FAILED: {error:#}"),
        }
    }
    let lowest = speed_ups.iter().copied().fold(f64::INFINITY, f64::min);
    println!("\ngeometric mean {:.2}, lowest {lowest:.2}", timing::geometric_mean(speed_ups.iter().copied()));
    ensure!(speed_ups.len() == workloads.len(), "some kernels failed");
    Ok(())
}
