//! Seeded random kernels against a model on the host.

mod generate;
mod kernel;
mod launch;
mod model;
mod print;

use std::{env, fs};

use anyhow::Result;
use conformance::supervisor::Supervisor;
use fastrand::Rng;
use launch::{Shape, Trial};
use tests::{Context, Verdicts, is_selected, supervise};

/// A job's number is a seed, and above that the mask of statements to omit.
const SEED_BITS: u32 = 20;

/// How many failures are shrunk.
const SHRUNK: usize = 5;

fn kernel_of(job: usize) -> kernel::Kernel {
    generate::kernel((job % (1 << SEED_BITS)) as u64, (job >> SEED_BITS) as u64)
}

fn check(context: &Context, job: usize) -> Result<()> {
    let seed = job % (1 << SEED_BITS);
    let (kernel, rng) = (kernel_of(job), &mut Rng::with_seed(!seed as u64));
    let module = context.load(&print::ptx(&kernel))?;
    let trial = Trial { context, kernel: &kernel, function: module.kernel("random")?, table: &launch::table(context)? };
    // The first launch builds the variant that assumes the most, which then has to turn the others down.
    let shape = Shape::random(rng);
    for wrapping in [false, true, true, false] {
        trial.launch(&shape, wrapping, rng)?;
    }
    // Enough shapes to use up the tuned variants.
    for _ in 0..if seed % 32 == 5 { 12 } else { 0 } {
        trial.launch(&Shape::random(rng), rng.bool(), rng)?;
    }
    Ok(())
}

/// Omits each statement without which the kernel still fails.
fn shrink(supervisor: &mut Supervisor, mut job: usize, mut failure: String) -> (usize, String) {
    for bit in (SEED_BITS..usize::BITS).take(kernel_of(job).random_statements as usize) {
        if let Some(smaller) = supervisor.run(job | 1 << bit).unwrap() {
            (job, failure) = (job | 1 << bit, smaller);
        }
    }
    (job, failure)
}

#[test]
fn random_kernels() {
    let mut supervisor = supervise(check);
    let count = env::var("ZLUDA_TEST_KERNELS").map_or(100, |count| count.parse().expect("a number of kernels"));
    let (mut verdicts, mut failures) = (Verdicts::default(), 0);
    for seed in 0..count {
        let name = format!("differential/{seed:05}");
        if !is_selected(&name) {
            continue;
        }
        let failure = supervisor.run(seed).unwrap().map(|failure| {
            failures += 1;
            // Shrinking a hang would take a minute for each statement.
            let worthwhile = failures <= SHRUNK && !failure.starts_with("no result");
            let (job, failure) = if worthwhile { shrink(&mut supervisor, seed, failure) } else { (seed, failure) };
            let path = env::temp_dir().join(format!("differential-{seed:05}.ptx"));
            fs::write(&path, print::ptx(&kernel_of(job))).unwrap();
            format!("{failure}\n    {}", path.display())
        });
        verdicts.add(&name, failure);
    }
    verdicts.conclude();
}
