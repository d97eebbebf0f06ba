//! Kernel speed: nvcc's PTX through the library, against the OpenCL C twins on the same device.

use std::fs;

use anyhow::{Context as _, Result, ensure};
use cuda_client::Context;

use crate::cuda::CudaLaunch;
use crate::opencl::OpenCl;
use crate::report::Table;
use crate::timing::{best_of, geometric_mean};
use crate::workload::{INDEX_TYPES, Prepared, Workload};

pub type SpeedUps = Vec<(&'static str, f64)>;

/// Returns the table, and each kernel's speed-up over its faster twin.
pub fn measure(context: Context, opencl: &OpenCl, workloads: &[Workload], rounds: u32) -> Result<(String, SpeedUps)> {
    let mut table = Table::new(&[("Kernel", 21), ("Kind", 16)], &["CUDA, µs", "int, µs", "long, µs", "Speed-up"]);
    let (mut speed_ups, mut held_out) = (Vec::new(), Vec::new());
    for workload in workloads {
        match time(context, opencl, workload, rounds) {
            Ok(times @ [ours, narrow, wide]) => {
                let speed_up = narrow.min(wide) / ours;
                let [ours, narrow, wide] = times.map(|seconds| format!("{:.0}", seconds * 1e6));
                let name = format!("{}{}", workload.name, if workload.is_held_out { " †" } else { "" });
                table.row(&[&name, workload.kind, &ours, &narrow, &wide, &format!("{speed_up:.2}")]);
                speed_ups.push((workload.name, speed_up));
                held_out.extend(workload.is_held_out.then_some(speed_up));
            }
            Err(error) => eprintln!("{} FAILED: {error:#}", workload.name),
        }
    }
    let ratios = speed_ups.iter().map(|&(_, ratio)| ratio);
    let summary = [
        ("Geometric mean", geometric_mean(ratios.clone())),
        ("The same, of †", geometric_mean(held_out)),
        ("Lowest", ratios.fold(f64::NAN, f64::min)),
    ];
    for (label, ratio) in summary.into_iter().filter(|(_, ratio)| !ratio.is_nan()) {
        table.row(&[label, "", "", "", "", &format!("{ratio:.2}")]);
    }
    ensure!(speed_ups.len() == workloads.len(), "some kernels failed");
    Ok((table.finish(), speed_ups))
}

/// Seconds for a launch and the wait for it: ours, then a twin for each of [`INDEX_TYPES`].
fn time(context: Context, opencl: &OpenCl, workload: &Workload, rounds: u32) -> Result<[f64; 3]> {
    let module = context.load(&fs::read_to_string(workload.ptx()?)?)?;
    let ours = CudaLaunch::new(context, &module, workload)?;
    let (narrow, wide) = (opencl.prepare(workload, INDEX_TYPES[0])?, opencl.prepare(workload, INDEX_TYPES[1])?);

    let results = |prepared: &dyn Prepared| prepared.run(1).and_then(|()| prepared.buffers());
    let reference = results(&narrow)?;
    workload.compare(&results(&wide)?, &reference).context("the twins disagree")?;
    workload.compare(&results(&ours)?, &reference).context("wrong result")?;
    best_of(rounds, [&|| ours.run(1), &|| narrow.run(1), &|| wide.run(1)])
}
