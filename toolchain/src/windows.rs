//! Building for Windows with MinGW, and running the result under Wine.

use std::env;
use std::ffi::OsStr;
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
        crate::run(Command::new("rustup").args(["target", "add", TARGET]))?;
    }
    Ok(cargo)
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
