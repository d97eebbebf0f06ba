//! The recorded conformance cases, run in another process so that the report survives a crash or a hang.

use std::collections::BTreeMap;
use std::env;
use std::process::Command;

use anyhow::{Result, ensure};
use conformance::cases;
use conformance::supervisor::{self, Supervisor};
use cuda_client::Context;
use indicatif::ProgressBar;

pub fn serve(context: &Context) -> Result<()> {
    supervisor::serve(context, |index| cases()[index].run(context))
}

/// Runs every `stride`th case of each family.
pub fn run(device: i32, stride: usize) -> Result<()> {
    let mut families = BTreeMap::<&str, Vec<usize>>::new();
    for (index, case) in cases().iter().enumerate() {
        families.entry(case.family()).or_default().push(index);
    }
    let mut worker = Command::new(env::current_exe()?);
    // The test is of the device's compiler too, and must not evict the user's kernels.
    worker.args(["doctor", "--worker", "--device", &device.to_string()]).env("CUDA_CACHE_DISABLE", "1");
    let mut supervisor = Supervisor::new(worker);

    let total: usize = families.values().map(|family| family.len().div_ceil(stride)).sum();
    let (progress, mut failures, mut need_f64) = (ProgressBar::new(total as u64), 0, 0);
    for (family, indices) in families {
        let (mut passed, count) = (0, indices.len().div_ceil(stride));
        for index in indices.into_iter().step_by(stride) {
            match supervisor.run(index)? {
                None => passed += 1,
                Some(failure) if failure.contains("it uses f64, which this GPU lacks") => need_f64 += 1,
                Some(failure) => progress.suspend(|| println!("- FAILED `{}`: {failure}", cases()[index].name)),
            }
            progress.inc(1);
        }
        progress.suspend(|| println!("- {family}: {passed} of {count}"));
        failures += count - passed;
    }
    progress.finish_and_clear();
    println!("\n{} of {total} cases gave the results of NVIDIA hardware.", total - failures);
    if need_f64 > 0 {
        println!("{need_f64} of the rest use f64, which this GPU lacks.");
    }
    ensure!(failures == need_f64, "the self-test failed; please send us the report above");
    Ok(())
}
