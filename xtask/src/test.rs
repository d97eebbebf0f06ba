//! `cargo xtask test`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{fs, iter};

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use toolchain::{run, workspace};

use crate::{modules, setup};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Target {
    Cpu,
    Bmg,
    Dg2,
    Tgllp,
}

#[derive(Args)]
pub struct Options {
    /// Run only the tests whose name contains this.
    filter: Option<String>,
    /// Compile kernels as for these devices. All of them execute on the CPU driver [default: all].
    #[arg(long, value_delimiter = ',')]
    target: Vec<Target>,
    /// Build every module with Intel's GPU compiler, not a sample, and run many more random kernels.
    #[arg(long)]
    long: bool,
    /// Leave out the checks that need Intel's GPU packages, which only a Debian mirror has.
    #[arg(long)]
    no_intel_gpu: bool,
}

pub fn all(options: &Options) -> Result<()> {
    setup::everything()?;
    let intel_gpu = !options.no_intel_gpu && toolchain::intel_gpu::debian_mirror().is_ok();
    run(workspace_command("build").arg("--all-targets"))?;
    let scratch = workspace::target().join("test");
    if scratch.exists() {
        fs::remove_dir_all(&scratch)?;
    }

    let mut report = Vec::new();
    let mut stage = |name: String, work: &dyn Fn() -> Result<()>| {
        println!("\n== {name}");
        let start = Instant::now();
        let passed = work().inspect_err(|error| eprintln!("{error:#}")).is_ok();
        report.push((passed, format!("{name} ({} s)", start.elapsed().as_secs())));
    };
    for &target in if options.target.is_empty() { Target::value_variants() } else { &options.target } {
        let name = target.name();
        let spirv = scratch.join(&name);
        stage(format!("tests for {name}"), &|| run(&mut tests(options, target, intel_gpu, &scratch, &spirv)?));
        stage(format!("spirv-val for {name}"), &|| modules::validate(&spirv));
        if intel_gpu && matches!(target, Target::Bmg | Target::Dg2) {
            stage(format!("Intel's GPU compiler for {name}"), &|| modules::build(&spirv, &name, options.long));
        }
    }

    println!();
    for (passed, stage) in &report {
        println!("{:8}{stage}", if *passed { "ok" } else { "FAILED" });
    }
    if !intel_gpu {
        println!("NOT RUN the checks with Intel's GPU compiler and driver");
    }
    ensure!(report.iter().all(|(passed, _)| *passed), "some stages failed");
    Ok(())
}

impl Target {
    fn name(self) -> String {
        self.to_possible_value().expect("no target is hidden").get_name().to_owned()
    }
}

/// Naming the same packages each time keeps cargo's choice of features, and so its builds.
fn workspace_command(verb: &str) -> Command {
    let mut cargo = workspace::cargo();
    cargo.args([verb, "--release", "--workspace", "--exclude=generate"]);
    cargo
}

fn tests(options: &Options, target: Target, intel_gpu: bool, scratch: &Path, spirv: &Path) -> Result<Command> {
    fs::create_dir_all(spirv)?;
    let library: PathBuf = workspace::target().join("release/libcuda.so.1");
    let mut cargo = workspace_command("test");
    cargo.envs([("ZLUDA_TEST_LIBRARY", &*library), ("ZLUDA_SPIRV_DIR", spirv), ("CUDA_CACHE_PATH", scratch)]);
    if options.long {
        cargo.env("ZLUDA_TEST_KERNELS", "5000");
    }
    if target != Target::Cpu {
        cargo.arg("--test=suite").envs(iter::zip(["ZLUDA_TARGET", "ZLUDA_CPU_STRICT"], iter::repeat(target.name())));
    }
    cargo.args(["--no-fail-fast", "--quiet", "--"]).args(&options.filter);
    // Intel's driver describes its own device, so those tests are the same for every target.
    if !intel_gpu || target != Target::Cpu {
        cargo.arg("--skip=intel_gpu");
    }
    Ok(cargo)
}
