//! Building for Windows with MinGW, and running the result under Wine.

use std::env;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use zluda_setup::{cpu_runtime, install_once, is_installed};

use crate::{capture, workspace};

const TARGET: &str = "x86_64-pc-windows-gnu";

/// One of MinGW's programs, such as `gcc`.
pub fn mingw(tool: &str) -> Result<Command> {
    let program = format!("x86_64-w64-mingw32-{tool}");
    let found = capture(Command::new(&program).arg("--version"));
    found.context("building for Windows needs MinGW (Debian's gcc-mingw-w64-x86-64-win32)")?;
    Ok(Command::new(program))
}

/// Cargo, set to build for Windows.
pub fn cargo() -> Result<Command> {
    mingw("gcc")?;
    let mut cargo = workspace::cargo();
    cargo.env("CARGO_BUILD_TARGET", TARGET);
    let libraries = capture(Command::new("rustc").args(["--print=target-libdir", "--target", TARGET]))?;
    if !Path::new(libraries.trim()).exists() {
        let (sysroot, version) = (crate::cache()?.join("windows-sysroot"), rust_version()?);
        if is_installed(&sysroot, &version) || capture(Command::new("rustup").args(["target", "add", TARGET])).is_err()
        {
            install_once(&sysroot, &version, |staging| build_standard_library(&version, staging))
                .with_context(|| format!("building for Windows needs `rustup target add {TARGET}`, or micromamba"))?;
            cargo.env("CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUSTFLAGS", format!("--sysroot={}", sysroot.display()));
        }
    }
    Ok(cargo)
}

fn rust_version() -> Result<String> {
    let printed = capture(Command::new("rustc").arg("--version"))?;
    Ok(printed.split(' ').nth(1).context("rustc printed no version")?.into())
}

/// For a toolchain that rustup cannot add to. conda-forge has the library's source, but no build of it for MinGW.
fn build_standard_library(version: &str, sysroot: &Path) -> Result<()> {
    eprintln!("rustup cannot add {TARGET}, so its standard library is built from conda-forge's rust-src.");
    let scratch = tempfile::tempdir_in(sysroot)?;
    let (package, built) = (scratch.path().join("package"), scratch.path().join("target"));
    let mut micromamba = Command::new("micromamba");
    micromamba.args(["create", "--yes", "--no-deps", "--channel=conda-forge", "--prefix"]).arg(&package);
    capture(micromamba.arg(format!("rust-src={version}")))?;

    let (source, mut cargo) = (package.join("lib/rustlib/src/rust/library"), workspace::cargo());
    cargo.current_dir(source.join("sysroot")).env("RUSTC_BOOTSTRAP", "1").env("CARGO_PROFILE_RELEASE_DEBUG", "0");
    cargo.env("RUSTFLAGS", "-Zforce-unstable-if-unmarked -Cembed-bitcode=yes");
    cargo.args(["build", "--release", "--locked", "--features=panic-unwind,backtrace", "--target", TARGET]);
    capture(cargo.arg("--target-dir").arg(&built))?;

    let libraries = sysroot.join("lib/rustlib").join(TARGET).join("lib");
    fs::create_dir_all(sysroot.join("lib/rustlib").join(TARGET))?;
    fs::rename(built.join(TARGET).join("release/deps"), &libraries)?;
    for start_up in ["rsbegin.rs", "rsend.rs"] {
        let mut rustc = Command::new("rustc");
        rustc.env("RUSTC_BOOTSTRAP", "1").current_dir(&libraries).args(["--emit=obj", "--target", TARGET]);
        capture(rustc.arg(source.join("rtstartup").join(start_up)))?;
    }
    Ok(())
}

/// Returns the folder that holds `nvcuda.dll` and `zluda.exe`.
pub fn build_release() -> Result<PathBuf> {
    crate::run(cargo()?.args(["build", "--release"]))?;
    Ok(workspace::target().join(TARGET).join("release"))
}

/// Rust's standard library needs this function, which Wine has only from version 9.
const RANDOM_BYTES: &str = "#include <windows.h>
BOOLEAN WINAPI SystemFunction036(PVOID, ULONG);
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) { return SystemFunction036(data, size); }
";

/// A Wine prefix whose user has Intel's CPU runtime, as after `zluda setup`.
pub struct Wine(PathBuf);

impl Wine {
    pub fn new() -> Result<Self> {
        let version =
            capture(Command::new("wine").arg("--version")).context("it needs Wine (Debian's wine and wine64)")?;
        let folder = crate::cache()?.join("wine");
        install_once(&folder, &version, |staging| {
            let wine = Self(staging.into());
            capture(wine.command("wineboot").arg("--init"))?;
            capture(Command::new("wineserver").arg("--wait").env("WINEPREFIX", staging))?;
            let (source, library) =
                (staging.join("random.c"), staging.join("drive_c/windows/system32/bcryptprimitives.dll"));
            if !library.exists() {
                fs::write(&source, RANDOM_BYTES)?;
                capture(mingw("gcc")?.arg("-shared").arg(source).arg("-ladvapi32").arg("-o").arg(library))?;
            }
            Ok(())
        })?;
        let user = capture(Self(folder.clone()).command("cmd").args(["/c", "echo %USERNAME%"]))?;
        let data = folder.join("drive_c/users").join(user.trim()).join("AppData/Local");
        cpu_runtime::WINDOWS.install(&data.join("zluda/cpu-runtime"))?;
        Ok(Self(folder))
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut wine = Command::new("wine");
        // The overrides keep Wine from offering to download its .NET and its browser.
        wine.env("WINEPREFIX", &self.0).env("WINEDLLOVERRIDES", "mscoree,mshtml=").arg(program);
        wine.env("WINEDEBUG", env::var_os("WINEDEBUG").unwrap_or("-all".into()));
        wine
    }
}
