//! `cargo xtask fuzz`.

use std::fs;
use std::process::Command;

use anyhow::Result;
use clap::{Args, ValueEnum};
use toolchain::cuda::Nvcc;
use toolchain::{run, workspace};

#[derive(Clone, Copy, ValueEnum)]
enum Target {
    /// The compiler, from text to SPIR-V.
    Ptx,
    /// The readers of fatbins, cubins and host files.
    Image,
}

#[derive(Args)]
pub struct Options {
    target: Target,
    #[arg(long, default_value_t = 600)]
    seconds: u32,
}

pub fn fuzz(options: &Options) -> Result<()> {
    let (name, forms): (_, &[&[&str]]) = match options.target {
        Target::Ptx => ("ptx", &[&["-ptx", "-arch=compute_80"]]),
        Target::Image => (
            "image",
            &[
                &["-fatbin", "-arch=compute_80"],
                &["-fatbin", "--compress-mode=speed"],
                &["-fatbin", "-no-compress"],
                &["-cubin", "-lineinfo"],
                &["-c", "-rdc=true"],
            ],
        ),
    };
    let (corpus, nvcc) = (workspace::root().join("fuzz/corpus").join(name), Nvcc::new()?);
    fs::create_dir_all(&corpus)?;
    let sources = fs::read_dir(workspace::root().join("bench/kernels"))?.flatten().map(|entry| entry.path());
    for (source, form) in
        sources.filter(|path| path.extension().is_some_and(|each| each == "cu")).zip(forms.iter().cycle())
    {
        fs::copy(nvcc.build(&[&source], form)?, corpus.join(source.file_stem().unwrap_or_default()))?;
    }
    fs::copy(workspace::root().join("Cargo.lock"), workspace::root().join("fuzz/Cargo.lock"))?;
    // Neither target has unsafe code of ours for a sanitiser to watch.
    let mut cargo = Command::new("cargo");
    cargo.current_dir(workspace::root()).args([
        "+nightly",
        "fuzz",
        "run",
        "--sanitizer=none",
        name,
        "--",
        "-timeout=10",
    ]);
    run(cargo.arg(format!("-max_total_time={}", options.seconds)))
}
