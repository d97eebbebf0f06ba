//! What a program pays besides its kernels: launches, the JIT and start-up.

use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context as _, Result};
use clap::ValueEnum;
use cuda_client::{Api, Context};
use toolchain::cuda::{self, Nvcc};
use toolchain::{capture, workspace};

use crate::cuda::CudaLaunch;
use crate::opencl::OpenCl;
use crate::report::Table;
use crate::suite::tiny;
use crate::timing::best_of;
use crate::workload::{Prepared, output_folder};

const HUGE_KERNELS: usize = 800;

pub fn measure(library: &Path, context: Context, opencl: &OpenCl, rounds: u32) -> Result<String> {
    let mut table = Table::new(&[("Measure", 64)], &["      Ours", "  Baseline", "Speed-up"]);
    let mut compare = |label: &str, [ours, baseline]: [f64; 2], scale: f64, unit: &str| {
        let show = |seconds: f64| format!("{:.2} {unit}", seconds * scale);
        table.row(&[label, &show(ours), &show(baseline), &format!("{:.2}", baseline / ours)]);
    };

    for (label, times) in crate::api::measure(context, opencl, rounds)? {
        compare(&label, times, 1e6, "µs");
    }

    let (megabytes, times) = against_ptxas(library)?;
    compare(&format!("PTX to SPIR-V for a {megabytes:.1} MB Thrust module, against `ptxas`"), times, 1.0, "s");

    let [seconds, memory] = Probe::HugeModule.best(library, 3)?;
    let label =
        format!("First launch from a {:.0} MB module of {HUGE_KERNELS} kernels", huge_module()?.len() as f64 / 1e6);
    table.row(&[label, format!("{seconds:.2} s")]);
    table.row(&["Its peak memory, over the size of its text".into(), format!("{memory:.1}x")]);
    let ([ours, _], [native, _]) = (Probe::StartUp.best(library, rounds)?, Probe::NativeStartUp.best(library, rounds)?);
    let [ours, native, share] = [ours, native, ours - native].map(|seconds| format!("{:.1} ms", seconds * 1e3));
    table.row(&["Start-up to the end of the first launch, from a cached binary", &ours, &native]);
    table.row(&["Our share of it", &share]);
    Ok(table.finish())
}

/// Both sides are whole processes that read the file and write code for all its kernels.
fn against_ptxas(library: &Path) -> Result<(f64, [f64; 2])> {
    let input = output_folder()?.join("thrust.ptx");
    let text = Nvcc::new()?.ptx(&workspace::root().join("bench/programs/thrust.cu"))?;
    fs::write(&input, &text)?;
    let run = |program: &Path, options: &[&str], result: &str| {
        // Writing over a file makes some file systems wait for the disk.
        let output = tempfile::tempdir()?;
        capture(Command::new(program).args(options).arg(&input).arg("-o").arg(output.path().join(result))).map(drop)
    };
    let (zluda, ptxas) = (library.with_file_name("zluda"), cuda::toolkit()?.join("bin/ptxas"));
    let times = best_of(5, [&|| run(&zluda, &["compile"], "spirv"), &|| run(&ptxas, &["-arch=sm_80"], "cubin")])?;
    Ok((text.len() as f64 / 1e6, times))
}

/// Copies of one long kernel, named `long_0` and so on.
fn huge_module() -> Result<String> {
    let text = Nvcc::new()?.ptx(&workspace::root().join("bench/programs/long.cu"))?;
    let (header, kernel) = text.split_at(text.find(".visible .entry").context("long.cu has no kernel")?);
    let copies = (0..HUGE_KERNELS).map(|number| kernel.replace("long_kernel", &format!("long_{number}")));
    Ok([header.to_owned()].into_iter().chain(copies).collect())
}

/// A measurement that needs a fresh process. Intel's runtime is already warm there, and so is the kernel cache.
#[derive(Clone, Copy, ValueEnum)]
pub enum Probe {
    HugeModule,
    StartUp,
    NativeStartUp,
}

impl Probe {
    /// The lowest seconds and memory ratio of several runs, after one that fills the cache.
    fn best(self, library: &Path, runs: u32) -> Result<[f64; 2]> {
        let (cache, name) = (tempfile::tempdir()?, self.to_possible_value().context("a hidden probe")?);
        let mut command = Command::new(env::current_exe()?);
        command.args(["--probe", name.get_name(), "--library"]).arg(library).env("CUDA_CACHE_PATH", cache.path());
        capture(command.env_remove("CUDA_CACHE_DISABLE"))?;
        let mut best = [f64::INFINITY; 2];
        for _ in 0..runs {
            for (figure, best) in capture(&mut command)?.split_whitespace().zip(&mut best) {
                *best = best.min(figure.parse()?);
            }
        }
        Ok(best)
    }

    pub fn run(self, library: &Path) -> Result<()> {
        let workload = tiny();
        let small = fs::read_to_string(workload.ptx()?)?;
        let first_launch = || {
            let context = Context::primary(Api::open(library)?, 0)?;
            CudaLaunch::new(context, &context.load(&small)?, &workload)?.run(1).map(|()| context)
        };
        match self {
            Self::StartUp => {
                OpenCl::on(true)?.prepare(&workload, "long")?.run(1)?;
                let start = Instant::now();
                first_launch()?;
                println!("{} 0", start.elapsed().as_secs_f64());
            }
            Self::NativeStartUp => {
                let warm = OpenCl::on(true)?;
                let twin = warm.prepare(&workload, "long")?;
                let binary = twin.run(1).and_then(|()| twin.binary())?;
                let start = Instant::now();
                OpenCl::on(true)?.reload(&workload, &binary)?.run(1)?;
                println!("{} 0", start.elapsed().as_secs_f64());
            }
            Self::HugeModule => {
                let context = first_launch()?;
                let (before, text, data) = (memory("VmRSS:")?, huge_module()?, context.zeroed::<u32>(256)?);
                let start = Instant::now();
                let module = context.load(&text)?;
                // SAFETY: each thread updates its own word.
                unsafe { module.kernel("long_400")?.launch([1; 3], [256, 1, 1], &[&data])? };
                context.synchronize()?;
                println!("{} {}", start.elapsed().as_secs_f64(), (memory("VmHWM:")? - before) / text.len() as f64);
            }
        }
        Ok(())
    }
}

/// A field of this process's status, in bytes.
fn memory(field: &str) -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
    Ok(kilobytes.context("no such field")?.parse::<f64>()? * 1024.0)
}
