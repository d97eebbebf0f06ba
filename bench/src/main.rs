//! The benchmark. `docs/performance.md` describes the method.

mod api;
mod chart;
mod cuda;
mod gpu_code;
mod kernels;
mod opencl;
mod overheads;
mod report;
mod scaling;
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
    /// Take only the kernels whose name or kind contains one of these.
    filters: Vec<String>,
    /// Take the best of 6 runs, not 24.
    #[arg(long)]
    quick: bool,
    /// Use every core. Timings are less steady.
    #[arg(long)]
    all_cores: bool,
    /// The libcuda.so.1 to measure, with the zluda command beside it [default: target/release/libcuda.so.1].
    #[arg(long)]
    library: Option<PathBuf>,
    /// Instead, count what Intel's GPU compiler makes of the kernels for these devices.
    #[arg(long, num_args = 0..=1, require_equals = true, value_delimiter = ',', default_missing_value = "bmg,pvc,dg2")]
    gpu_code: Vec<String>,
    /// Instead, time launches, the JIT and start-up.
    #[arg(long)]
    overheads: bool,
    /// Instead, time features at two sizes.
    #[arg(long)]
    scaling: bool,
    /// Measure everything, and rewrite the tables and the chart of docs/performance.md.
    #[arg(long, conflicts_with_all = ["filters", "quick", "all_cores", "gpu_code", "overheads", "scaling"])]
    report: bool,
    /// Be the fresh process that one of the overheads needs.
    #[arg(long, hide = true)]
    probe: Option<overheads::Probe>,
}

fn main() -> Result<()> {
    let options = Options::parse();
    let library = match &options.library {
        Some(library) => std::path::absolute(library)?,
        None => workspace::target().join("release/libcuda.so.1"),
    };
    if let Some(probe) = options.probe {
        return probe.run(&library);
    }

    let mut workloads = suite::workloads();
    let matches = |text: &str| options.filters.iter().any(|filter| text.contains(filter));
    workloads.retain(|workload| options.filters.is_empty() || matches(workload.name) || matches(workload.kind));
    ensure!(!workloads.is_empty(), "no kernel matches");
    if !options.gpu_code.is_empty() {
        return gpu_code::measure(&library, &workloads, &options.gpu_code).map(drop);
    }

    if !options.all_cores {
        // Before the runtime starts, so that its threads inherit this.
        let core = core_affinity::get_core_ids().and_then(|mut cores| cores.pop()).context("cannot list cores")?;
        ensure!(core_affinity::set_for_current(core), "cannot pin to one core");
    }
    let context = Context::primary(Api::open(&library)?, 0)?;
    let (device, rounds) = (context.device_name()?, if options.quick { 6 } else { 24 });
    let opencl = OpenCl::on(device.contains("CPU"))?;
    println!("{device}; PTX is in {}\n", workload::output_folder()?.display());
    if options.overheads {
        return overheads::measure(&library, context, &opencl, rounds).map(drop);
    }

    if options.scaling {
        return scaling::measure(&library, context).map(drop);
    }

    let (kernels, speed_ups) = kernels::measure(context, &opencl, &workloads, rounds)?;
    if options.report {
        let overheads = overheads::measure(&library, context, &opencl, rounds)?;
        let scaling = scaling::measure(&library, context)?;
        let gpu_code = gpu_code::measure(&library, &workloads, &["bmg", "pvc", "dg2"].map(String::from))?;
        let device = format!("Device: {device}, pinned to one core.\n");
        let sections = [
            ("device", device),
            ("kernels", kernels),
            ("overheads", overheads),
            ("scaling", scaling),
            ("gpu-code", gpu_code),
        ];
        report::publish(&sections, &chart::speed_ups(&speed_ups))?;
    }
    Ok(())
}
