//! Tests of the product as users get it: away from the checkout, with a fresh home folder, and not as root.

use std::fs;
use std::os::unix::fs::{MetadataExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;
use toolchain::cuda::Nvcc;
use toolchain::{capture, run, workspace};
use zluda_setup::cpu_runtime;

use crate::dist::{self, System};

const NOBODY: u32 = 65534;

pub fn tarball() -> Result<()> {
    let (archive, home) = (dist::tarball(&workspace::target().join("release"))?, home()?);
    run(Command::new("tar").arg("--extract").arg("--file").arg(archive).current_dir(&home))?;
    // The docs suggest a link from a folder on PATH.
    symlink(Path::new(&dist::name(System::Linux)).join("zluda"), home.path().join("zluda"))?;
    User::new(home.path())?.try_out(&home.path().join("zluda"))
}

/// Installs the newest commit.
pub fn cargo_install() -> Result<()> {
    let (home, clone) = (home()?, tempfile::Builder::new().prefix("zluda-clone-").tempdir()?);
    run(Command::new("git").args(["clone", "--quiet"]).arg(workspace::root()).arg(clone.path()))?;
    let mut cargo = workspace::cargo();
    cargo.current_dir(&home).args(["install", "--root=.", "--git", &format!("file://{}", clone.path().display())]);
    let installed = run(cargo.arg("zluda_cli").env_remove("CARGO_TARGET_DIR"));
    // Cargo's own copies of the source must be gone too.
    let cargo_home = PathBuf::from(std::env::var_os("CARGO_HOME").context("cargo sets CARGO_HOME")?);
    let prefix = clone.path().file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    for entry in ["git/checkouts", "git/db"].iter().flat_map(|folder| fs::read_dir(cargo_home.join(folder))).flatten() {
        let entry = entry?;
        if entry.file_name().to_string_lossy().to_lowercase().starts_with(&prefix) {
            fs::remove_dir_all(entry.path())?;
        }
    }
    installed.and(clone.close().map_err(Into::into))?;

    let (user, zluda) = (User::new(home.path())?, home.path().join("bin/zluda"));
    user.try_out(&zluda)?;
    for build in fs::read_dir(home.path().join(".cache/zluda/libraries"))? {
        let _ = fs::remove_file(build?.path().join("liblevel_zero_cpu.so"));
    }
    user.expect(&zluda, &["run", "./reach", "again"], "again: cudaSuccess").context("after the cache lost a library")
}

fn home() -> Result<TempDir> {
    Ok(tempfile::Builder::new().prefix("zluda-home-").tempdir()?)
}

struct User<'a> {
    home: &'a Path,
    /// Who to become, if we are root.
    id: Option<u32>,
}

impl<'a> User<'a> {
    /// Gives the user a program, and the CPU runtime as `zluda setup` leaves it.
    fn new(home: &'a Path) -> Result<Self> {
        let program = Nvcc::new()?.build(&[workspace::root().join("tests/dumps/reach.cu")], &["-arch=compute_80"])?;
        fs::copy(program, home.join("reach"))?;
        let data = home.join(".local/share/zluda");
        fs::create_dir_all(&data)?;
        run(Command::new("cp").arg("-r").arg(cpu_runtime::install()?).arg(data))?;
        let id = (home.metadata()?.uid() == 0).then_some(NOBODY);
        if let Some(id) = id {
            run(Command::new("chown").arg("-R").arg(format!("{id}:{id}")).arg(home))?;
        }
        Ok(Self { home, id })
    }

    fn expect(&self, zluda: &Path, arguments: &[&str], wanted: &str) -> Result<()> {
        let mut command = Command::new(zluda);
        command.args(arguments).current_dir(self.home).env_clear().env("HOME", self.home).env("PATH", "/usr/bin:/bin");
        self.id.map(|id| command.uid(id).gid(id));
        let printed = capture(&mut command)?;
        ensure!(printed.contains(wanted), "zluda {arguments:?} did not print {wanted:?}:\n{printed}");
        Ok(())
    }

    fn try_out(&self, zluda: &Path) -> Result<()> {
        self.expect(zluda, &["setup"], "cpu-runtime")?;
        self.expect(zluda, &["run", "./reach", "once"], "once: cudaSuccess, 699072")?;
        self.expect(zluda, &["cache"], "kernels")?;
        self.expect(zluda, &["run", "--dump=dump", "./reach", "twice"], "twice: cudaSuccess, 699072")?;
        self.expect(zluda, &["replay", "dump"], "1 match, 0 differ")
    }
}
