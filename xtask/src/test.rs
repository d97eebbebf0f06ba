//! `cargo xtask test`.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use toolchain::{validation, workspace};

use crate::{installed, modules, setup, wine};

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
    /// Run the programs for every target, many more random kernels, and Intel's GPU compiler on every module.
    #[arg(long)]
    long: bool,
    /// Leave out the checks that need Intel's GPU packages, which only a Debian mirror has.
    #[arg(long)]
    no_intel_gpu: bool,
    /// Instead, build for Windows and run programs on that under Wine.
    #[arg(long, exclusive = true)]
    windows: bool,
    /// Instead, install the newest commit with `cargo install --git`, and try that out.
    #[arg(long, exclusive = true)]
    install: bool,
}

pub fn all(options: &Options) -> Result<()> {
    if options.windows {
        return wine::test();
    } else if options.install {
        return installed::cargo_install();
    }
    setup::everything()?;
    let intel_gpu = !options.no_intel_gpu && toolchain::intel_gpu::debian_mirror().is_ok();
    toolchain::run(workspace::release("build").arg("--all-targets"))?;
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
    let run = Run { options, intel_gpu, scratch: &scratch };
    for &target in if options.target.is_empty() { Target::value_variants() } else { &options.target } {
        let name = target.name();
        // Iris Xe refuses f64, so the whole suite gets its code under Arc A's rules, and part of it under its own.
        let rules = if target == Target::Tgllp { Target::Dg2 } else { target };
        stage(format!("tests for {name}"), &|| run.tests(target, rules, options.filter.as_slice()));
        if rules != target && options.filter.is_none() {
            stage(format!("{name}'s limits and old driver"), &|| run.tests(target, target, &["api::", "differential"]));
        }
        if target == Target::Cpu && options.filter.is_none() {
            stage("code for a processor without AVX-512".into(), &|| run.without_mask_registers());
        }
        if intel_gpu && target == Target::Cpu && options.filter.is_none() {
            stage("the real loader's validation layer and leak checker".into(), &|| run.validated());
        }
        stage(format!("spirv-val for {name}"), &|| modules::validate(&scratch.join(&name)));
        if intel_gpu && matches!(target, Target::Bmg | Target::Dg2) {
            let build = || modules::build(&scratch.join(&name), &name, options.long);
            stage(format!("Intel's GPU compiler for {name}"), &build);
        }
    }

    if options.filter.is_none() {
        stage("the tarball, for another user".into(), &installed::tarball);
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

fn library() -> PathBuf {
    workspace::target().join("release/libcuda.so.1")
}

struct Run<'a> {
    options: &'a Options,
    intel_gpu: bool,
    /// Holds the kernel cache, and a folder of SPIR-V for each target.
    scratch: &'a Path,
}

impl Run<'_> {
    fn cargo_test(&self) -> Command {
        let mut cargo = workspace::release("test");
        cargo.env("ZLUDA_TEST_LIBRARY", library()).env("CUDA_CACHE_PATH", self.scratch);
        cargo
    }

    fn without_mask_registers(&self) -> Result<()> {
        let mut cargo = self.cargo_test();
        cargo.env("ZLUDA_DEVICE", "cpu").env("CL_CONFIG_CPU_TARGET_ARCH", "core-avx2").args([
            "--test=suite",
            "--quiet",
            "--",
        ]);
        toolchain::run(cargo.args(["accesses::", "edge_values::", "differential", "programs::rows", "programs::maths"]))
    }

    fn validated(&self) -> Result<()> {
        let mut cargo = self.cargo_test();
        cargo.envs(validation::environment(&library())?).env_remove("ZLUDA_DEVICE");
        cargo.args(["--test=suite", "--quiet", "--", "api::", "kernels::", "conformance"]);
        // These have a loader of their own, or run programs that use the machine's C library.
        let output = cargo.args(["--skip=intel_gpu", "--skip=cudart"]).stdout(Stdio::inherit()).output()?;
        let report = String::from_utf8_lossy(&output.stderr);
        ensure!(output.status.success(), "{report}");
        ensure!(report.contains("zeModuleCreate"), "the tests did not go through the loader:\n{report}");
        validation::check_for_leaks(&report)
    }

    /// Runs the code for `target` on a CPU driver that enforces the `rules` of a device.
    fn tests(&self, target: Target, rules: Target, filters: &[impl AsRef<OsStr>]) -> Result<()> {
        let (mut cargo, spirv) = (self.cargo_test(), self.scratch.join(target.name()));
        fs::create_dir_all(&spirv)?;
        cargo.env("ZLUDA_SPIRV_DIR", spirv);
        if self.options.long {
            cargo.env("ZLUDA_TEST_KERNELS", "5000");
        }
        if target != Target::Cpu {
            cargo.arg("--test=suite").env("ZLUDA_TARGET", target.name());
            cargo.env("ZLUDA_DEVICE", "cpu").env("ZLUDA_CPU_STRICT", rules.name());
        }
        cargo.args(["--no-fail-fast", "--quiet", "--"]).args(filters);
        if !self.intel_gpu || target != Target::Cpu {
            cargo.arg("--skip=intel_gpu");
        }
        // Like Intel's driver, the command does not depend on the target.
        if target != Target::Cpu {
            cargo.arg("--skip=command::");
        }
        // Building the programs' kernels takes minutes, and these two targets' code differs little from bmg's.
        if matches!(target, Target::Dg2 | Target::Tgllp) && self.options.target.is_empty() && !self.options.long {
            cargo.arg("--skip=programs::");
        }
        toolchain::run(&mut cargo)
    }
}
