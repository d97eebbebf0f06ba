//! Seeded random kernels against a model on the host.

mod generate;
mod kernel;
mod launch;
mod model;
mod print;

use std::{env, fs};

use anyhow::Result;
use fastrand::Rng;
use launch::{Shape, Trial};
use tests::{Context, Verdicts, is_selected, supervise};

fn check(context: &Context, seed: usize) -> Result<()> {
    let (kernel, rng) = (generate::kernel(seed as u64), &mut Rng::with_seed(!seed as u64));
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

#[test]
fn random_kernels() {
    let mut supervisor = supervise(check);
    let count = env::var("ZLUDA_TEST_KERNELS").map_or(100, |count| count.parse().expect("a number of kernels"));
    let mut verdicts = Verdicts::default();
    for seed in 0..count {
        let name = format!("differential/{seed:05}");
        if is_selected(&name) {
            let failure = supervisor.run(seed).unwrap().map(|failure| {
                let path = env::temp_dir().join(format!("differential-{seed:05}.ptx"));
                fs::write(&path, print::ptx(&generate::kernel(seed as u64))).unwrap();
                format!("{failure}\n    {}", path.display())
            });
            verdicts.add(&name, failure);
        }
    }
    verdicts.conclude();
}
