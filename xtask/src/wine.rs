//! `cargo xtask test --windows`: the Windows archive, unpacked and run under Wine on the CPU device.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use toolchain::cuda::{self, Nvcc};
use toolchain::windows::{self, Wine};
use toolchain::{capture, run, workspace};

use crate::dist::{self, System};

/// The sum of the squares below 1024.
const TOTAL: &str = "total 357389824";
const CUDART: &str = "cudart64_12.dll";

pub fn test() -> Result<()> {
    let (wine, archive, scratch) = (Wine::new()?, dist::zip(&windows::build_release()?)?, tempfile::tempdir()?);
    zip::ZipArchive::new(File::open(archive)?)?.extract(&scratch)?;
    let (product, programs) = (scratch.path().join(dist::name(System::Windows)), scratch.path().join("my programs"));
    build_programs(&programs, &product)?;

    let command = |program: &Path, arguments: &[&str]| {
        let mut command = wine.command(program);
        command.args(arguments).current_dir(&programs);
        command
    };
    let zluda = |arguments: &[&str]| command(&product.join("zluda.exe"), arguments);
    for program in ["linked.exe", "loading.exe", "runtime.exe"] {
        expect(&format!("zluda run {program}"), zluda(&["run", &format!("./{program}"), "kernel"]), TOTAL)?;
        let recorded = zluda(&["run", "--dump=dump", &format!("./{program}"), "kernel"]);
        expect(&format!("zluda run --dump {program}"), recorded, TOTAL)?;
    }
    expect("zluda replay", zluda(&["replay", "dump"]), "3 match, 0 differ")?;
    let mut from_nvidia = zluda(&["replay", "--tolerance=1e-5", "version-1"]);
    from_nvidia.current_dir(workspace::root().join("tests/dumps"));
    expect("zluda replay of a dump from NVIDIA hardware", from_nvidia, "8 match, 0 differ")?;
    let status = zluda(&["run", "cmd", "/c", "exit 7"]).status()?;
    ensure!(status.code() == Some(7), "zluda run turned the status 7 into {status}");
    println!("ok      zluda run passes on the exit status");

    for library in ["nvcuda.dll", "level_zero_cpu.dll"] {
        fs::copy(product.join(library), programs.join(library))?;
    }
    ["linked.exe", "loading.exe"].into_iter().try_for_each(|program| {
        expect(&format!("{program} with the DLLs beside it"), command(&programs.join(program), &["kernel"]), TOTAL)
    })
}

fn expect(what: &str, mut command: Command, wanted: &str) -> Result<()> {
    let printed = capture(&mut command)?;
    ensure!(printed.contains(wanted), "{what} did not print {wanted:?}:\n{printed}");
    println!("ok      {what}");
    Ok(())
}

fn build_programs(folder: &Path, product: &Path) -> Result<()> {
    let (sources, headers) = (workspace::root().join("tests/windows"), cuda::runtime_12()?.join("include"));
    fs::create_dir(folder)?;
    fs::copy(cuda::windows_runtime_12()?.join(CUDART), folder.join(CUDART))?;
    let fatbin = Nvcc::with_runtime_12()?.build(&[sources.join("kernel.cu")], &["-fatbin", "-arch=compute_80"])?;
    fs::copy(fatbin, folder.join("kernel"))?;
    for (program, source, more) in [
        ("linked.exe", "driver.c", product.join("nvcuda.dll")),
        ("loading.exe", "driver.c", "-DLOAD".into()),
        ("runtime.exe", "runtime.c", folder.join(CUDART)),
    ] {
        let mut gcc = windows::mingw("gcc")?;
        run(gcc.arg("-isystem").arg(&headers).arg(sources.join(source)).arg(more).arg("-o").arg(folder.join(program)))?;
    }
    Ok(())
}
