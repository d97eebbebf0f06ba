//! Python wheels as plain archives. pip fetches them, so the user's mirror, proxy and certificates apply.

use std::fmt;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use zip::ZipArchive;

const PYTHON: &str = if cfg!(windows) { "python" } else { "python3" };

/// One exact file on the package index. Displays as a line of a pip requirements file.
#[derive(Clone, Copy, Debug)]
pub struct Wheel {
    pub name: &'static str,
    pub version: &'static str,
    pub sha256: &'static str,
}

impl Wheel {
    /// The requirements file for `wheels`, which also serves as the stamp of their installation.
    pub fn requirements(wheels: &[Self]) -> String {
        wheels.iter().map(|wheel| format!("{wheel}\n")).collect()
    }
}

impl fmt::Display for Wheel {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}=={} --hash=sha256:{}", self.name, self.version, self.sha256)
    }
}

/// Downloads `wheels`, and writes each member for which `place` gives a relative path to that path in `folder`.
/// `platform` is a wheel tag such as `win_amd64`, for wheels that are not this machine's.
pub fn unpack_wheels(
    wheels: &[Wheel],
    platform: Option<&str>,
    folder: &Path,
    place: impl Fn(&Path) -> Option<PathBuf>,
) -> Result<()> {
    let downloads = tempfile::tempdir_in(folder)?;
    download(wheels, platform, downloads.path())?;
    for entry in fs::read_dir(downloads.path())? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "whl") {
            unpack(&path, folder, &place).with_context(|| format!("cannot unpack {}", path.display()))?;
        }
    }
    Ok(())
}

fn download(wheels: &[Wheel], platform: Option<&str>, folder: &Path) -> Result<()> {
    let requirements = folder.join("requirements.txt");
    fs::write(&requirements, Wheel::requirements(wheels))?;
    let status = Command::new(PYTHON)
        .args(["-m", "pip", "download", "--disable-pip-version-check", "--no-deps", "--only-binary=:all:"])
        .args(platform.map(|platform| format!("--platform={platform}")))
        .args(["--require-hashes", "--requirement"])
        .arg(&requirements)
        .arg("--dest")
        .arg(folder)
        .stdout(io::stderr())
        .status()
        .with_context(|| format!("cannot run {PYTHON}; downloads need Python with pip"))?;
    ensure!(status.success(), "the download failed; it needs `{PYTHON} -m pip` and access to a package index");
    Ok(())
}

fn unpack(wheel: &Path, folder: &Path, place: impl Fn(&Path) -> Option<PathBuf>) -> Result<()> {
    let mut archive = ZipArchive::new(io::BufReader::new(File::open(wheel)?))?;
    let style = ProgressStyle::with_template("Unpacking {wide_bar} {bytes}/{total_bytes}")?;
    let progress = ProgressBar::new(archive.decompressed_size().unwrap_or(0) as u64).with_style(style);
    for index in 0..archive.len() {
        let mut member = archive.by_index(index)?;
        let Some(path) = member.enclosed_name().filter(|_| member.is_file()).and_then(|name| place(&name)) else {
            progress.inc(member.size());
            continue;
        };
        let path = folder.join(path);
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        let file = File::create(path)?;
        io::copy(&mut io::BufReader::with_capacity(1 << 20, &mut member), &mut progress.wrap_write(&file))?;
        #[cfg(unix)]
        if member.unix_mode().is_some_and(|mode| mode & 0o111 != 0) {
            file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
        }
    }
    progress.finish_and_clear();
    Ok(())
}
