//! `cargo xtask clients`: installs real CUDA programs, and runs the checks in `clients/` on them.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Args;
use clap::builder::PossibleValuesParser;
use toolchain::{capture, run, workspace};
use zluda_setup::cpu_runtime;

struct Client {
    name: &'static str,
    check: Check,
    /// `clients/versions.txt` has their versions.
    wheels: &'static [&'static str],
}

enum Check {
    Crate,
    Script(&'static str),
    /// For the Debian package and program that has the client's name.
    DebianScript(&'static str),
    /// The tests in its wheel, and the percentage that is run by default.
    OwnTests(u32),
}

const NVRTC: &str = "nvidia-cuda-nvrtc-cu12";
const RUNTIME: &str = "nvidia-cuda-runtime-cu12";
const CUPY: &str = "cupy-cuda12x";

const fn client(name: &'static str, check: Check, wheels: &'static [&'static str]) -> Client {
    Client { name, check, wheels }
}

const CLIENTS: [Client; 11] = [
    client("cudarc", Check::Crate, &[NVRTC]),
    client("tinygrad", Check::Script("check_tinygrad.py"), &["tinygrad", "numpy", NVRTC, RUNTIME]),
    client(
        "cuda-bindings",
        Check::Script("check_cuda_bindings.py"),
        &["cuda-bindings", "numpy", NVRTC, "nvidia-nvjitlink-cu12"],
    ),
    client("hashcat", Check::DebianScript("check_hashcat.py"), &[NVRTC]),
    client("ffmpeg", Check::DebianScript("check_ffmpeg.py"), &[]),
    client("openmm", Check::Script("check_openmm.py"), &["openmm[cuda12]"]),
    client("cupy", Check::Script("check_cupy.py"), &[CUPY, NVRTC, RUNTIME, "nvidia-curand-cu12"]),
    client("triton", Check::Script("check_triton.py"), &["triton", CUPY]),
    client(
        "closed-libraries",
        Check::Script("check_closed_libraries.py"),
        &["cuda-pathfinder", RUNTIME, "nvidia-cublas-cu12", "nvidia-cufft-cu12", "nvidia-cudnn-cu12"],
    ),
    client("numba-cuda", Check::OwnTests(15), &["numba-cuda[cu12]", CUPY, "pytest", "cffi", "filecheck", "ml_dtypes"]),
    client("warp", Check::OwnTests(15), &["warp-lang", "pytest"]),
];
const QUICK: [&str; 3] = ["cudarc", "tinygrad", "cuda-bindings"];
const TIMED: [&str; 4] = ["hashcat", "openmm", "cupy", "numba-cuda"];

#[derive(Args)]
pub struct Options {
    /// The programs to check [default: all].
    #[arg(value_parser = PossibleValuesParser::new(CLIENTS.map(|client| client.name)))]
    names: Vec<String>,
    /// Check the small programs only, and lint the scripts.
    #[arg(long, conflicts_with_all = ["names", "speed"])]
    quick: bool,
    /// Time hashcat and OpenMM against their OpenCL back ends, and tiny calls in CuPy and Numba.
    #[arg(long)]
    speed: bool,
    /// How much of a wheel's own tests to run.
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..=100))]
    percent: Option<u32>,
}

impl Options {
    fn includes(&self, name: &str) -> bool {
        (self.names.is_empty() || self.names.iter().any(|wanted| wanted == name))
            && (!self.quick || QUICK.contains(&name))
            && (!self.speed || TIMED.contains(&name))
    }
}

pub fn all(options: &Options) -> Result<()> {
    cpu_runtime::install()?;
    let (zluda, python) = (workspace::build_release()?.join("zluda"), Python::new()?);
    if options.quick {
        python.lint()?;
    }
    let mut report = Vec::new();
    for client in CLIENTS.iter().filter(|client| options.includes(client.name)) {
        println!("\n== {}", client.name);
        let start = Instant::now();
        let result = client.install(&python).and_then(|()| summary(&mut client.command(&zluda, &python, options)?));
        let (passed, summary) = result.unwrap_or_else(|error| (false, format!("{error:#}")));
        report.push((passed, format!("{:18}{summary} ({} s)", client.name, start.elapsed().as_secs())));
    }
    println!();
    for (passed, line) in &report {
        println!("{:8}{line}", if *passed { "ok" } else { "FAILED" });
    }
    ensure!(!report.is_empty(), "only {} are timed", TIMED.join(", "));
    ensure!(report.iter().all(|(passed, _)| *passed), "some programs failed");
    Ok(())
}

fn scripts() -> PathBuf {
    workspace::root().join("clients")
}

impl Client {
    fn install(&self, python: &Python) -> Result<()> {
        if matches!(self.check, Check::DebianScript(_)) && Command::new(self.name).arg("-h").output().is_err() {
            run(Command::new("apt-get").args(["install", "--yes", "--no-install-recommends", self.name]))
                .with_context(|| format!("install it with `sudo apt-get install {}`", self.name))?;
        }
        python.install(self.wheels)
    }

    fn command(&self, zluda: &Path, python: &Python, options: &Options) -> Result<Command> {
        let (scratch, nvidia) = (workspace::target().join("clients"), python.packages()?.join("nvidia"));
        fs::create_dir_all(&scratch)?;
        let mut command = Command::new(zluda);
        command.arg("run").current_dir(&scratch).env("PYTHONPYCACHEPREFIX", scratch.join("bytecode"));
        // These two stand in for an installed toolkit, for the programs that do not look in wheels.
        command.env("LD_LIBRARY_PATH", nvidia.join("cuda_nvrtc/lib"));
        if self.name == "tinygrad" {
            command.env("CUDA_PATH", nvidia.join("cuda_runtime"));
        }
        match self.check {
            _ if options.speed => {
                command.env("OCL_ICD_VENDORS", cpu_runtime::library()?).env("ZLUDA_DEVICE", "cpu");
                command.arg(python.program()).arg(scripts().join("speed.py")).arg(self.name)
            }
            Check::Crate => {
                let mut cargo = workspace::cargo();
                cargo.current_dir(scripts().join(self.name));
                run(cargo.args(["build", "--locked", "--target-dir"]).arg(&scratch))?;
                command.arg(scratch.join(format!("debug/check_{}", self.name)))
            }
            Check::Script(file) | Check::DebianScript(file) => command.arg(python.program()).arg(scripts().join(file)),
            Check::OwnTests(percent) => {
                command.arg(python.program()).arg(scripts().join("wheel_tests.py")).arg(self.name);
                command.arg(format!("--percent={}", options.percent.unwrap_or(percent)))
            }
        };
        Ok(command)
    }
}

/// Runs a check in view, and gives whether it passed and its last line.
fn summary(command: &mut Command) -> Result<(bool, String)> {
    let mut child = command.stdout(Stdio::piped()).spawn()?;
    let lines = BufReader::new(child.stdout.take().context("the check has no output")?).lines();
    let last = lines.map_while(Result::ok).inspect(|line| println!("{line}")).last();
    Ok((child.wait()?.success(), last.unwrap_or_else(|| "it printed nothing".into())))
}

/// A virtual environment for all the programs.
struct Python(PathBuf);

impl Python {
    fn new() -> Result<Self> {
        let python = Self(toolchain::cache()?.join("clients/python"));
        if !python.0.join("bin/pip").exists() {
            eprintln!("The programs and NVIDIA's libraries go in {}, each under its own licence.", python.0.display());
            run(Command::new("python3").args(["-m", "venv"]).arg(&python.0))?;
        }
        Ok(python)
    }

    fn program(&self) -> PathBuf {
        self.0.join("bin/python")
    }

    fn packages(&self) -> Result<PathBuf> {
        let query = "import sysconfig; print(sysconfig.get_path('platlib'))";
        Ok(capture(Command::new(self.program()).args(["-c", query]))?.trim_end().into())
    }

    fn module(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.program());
        command.current_dir(scripts()).arg("-m").args(arguments);
        command
    }

    fn install(&self, wheels: &[&str]) -> Result<()> {
        let pip = ["pip", "install", "--quiet", "--disable-pip-version-check", "--no-compile", "-cversions.txt"];
        if wheels.is_empty() { Ok(()) } else { run(self.module(&pip).args(wheels)) }
    }

    fn lint(&self) -> Result<()> {
        self.install(&["ruff", "mypy"])?;
        run(&mut self.module(&["ruff", "format", "--check"]))?;
        run(&mut self.module(&["ruff", "check"]))?;
        run(&mut self.module(&["mypy", "."]))
    }
}
