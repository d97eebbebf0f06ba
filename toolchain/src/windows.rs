//! Building for Windows with MinGW, and running the result under Wine.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use zluda_setup::{cpu_runtime, install_once};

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
        let sysroot = sysroot().with_context(|| format!("`rustup target add {TARGET}` makes this step unnecessary"))?;
        cargo.env("CARGO_ENCODED_RUSTFLAGS", OsString::from_iter([OsStr::new("--sysroot="), sysroot.as_ref()]));
    }
    Ok(cargo)
}

/// Returns the folder that holds `nvcuda.dll` and `zluda.exe`.
pub fn build_release() -> Result<PathBuf> {
    crate::run(cargo()?.args(["build", "--release"]))?;
    Ok(workspace::target().join(TARGET).join("release"))
}

/// Builds the standard library from conda-forge's copy of its source, for machines where rustup cannot add a target.
fn sysroot() -> Result<PathBuf> {
    let (folder, rustc) = (crate::cache()?.join("windows-sysroot"), capture(Command::new("rustc").arg("--version"))?);
    install_once(&folder, &rustc, |staging| {
        let (work, libraries) = (tempfile::tempdir_in(staging)?, staging.join("lib/rustlib").join(TARGET).join("lib"));
        let version = rustc.split(' ').nth(1).context("rustc gave no version")?;
        let mut micromamba = Command::new("micromamba");
        micromamba.args(["create", "--yes", "--channel=conda-forge", "--no-deps", &format!("rust-src={version}")]);
        capture(micromamba.arg("--prefix").arg(work.path().join("source")))?;

        let source = work.path().join("source/lib/rustlib/src/rust/library");
        let mut cargo = workspace::cargo();
        cargo.args(["build", "--release", "--locked", "--features=panic-unwind,backtrace", "--target", TARGET]);
        cargo.arg("--manifest-path").arg(source.join("sysroot/Cargo.toml")).arg("--target-dir").arg(work.path());
        cargo.env("RUSTC_BOOTSTRAP", "1").env("RUSTFLAGS", "-Zforce-unstable-if-unmarked");
        crate::run(cargo.env("CARGO_PROFILE_RELEASE_DEBUG", "0").env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "4"))?;

        fs::create_dir_all(&libraries)?;
        for entry in fs::read_dir(work.path().join(TARGET).join("release/deps"))? {
            let entry = entry?;
            if entry.path().extension().is_some_and(|extension| extension == "rlib") {
                fs::rename(entry.path(), libraries.join(entry.file_name()))?;
            }
        }
        ["rsbegin", "rsend"].into_iter().try_for_each(|name| {
            let mut rustc = Command::new("rustc");
            rustc.env("RUSTC_BOOTSTRAP", "1").args(["--emit=obj", "--target", TARGET]);
            rustc.arg(source.join(format!("rtstartup/{name}.rs"))).arg("-o").arg(libraries.join(format!("{name}.o")));
            crate::run(&mut rustc)
        })
    })?;
    Ok(folder)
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
