//! `cargo xtask dist`.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use clap::ValueEnum;
use toolchain::{run, windows, workspace};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;
use zluda_paths::layout;

const DOCUMENTS: [&str; 5] = ["README.md", "CHANGELOG.md", "LICENSE-APACHE", "LICENSE-MIT", "docs"];

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum System {
    Linux,
    Windows,
}

pub fn all(only: Option<System>) -> Result<()> {
    if only != Some(System::Windows) {
        println!("{}", tarball(&workspace::build_release()?)?.display());
    }
    if only != Some(System::Linux) {
        println!("{}", zip(&windows::build_release()?)?.display());
    }
    Ok(())
}

/// The one folder in an archive.
pub fn name(system: System) -> String {
    let system = if system == System::Linux { "linux" } else { "windows" };
    format!("zluda-{}-x86_64-{system}", env!("CARGO_PKG_VERSION"))
}

/// Gathers an archive's files from the folder of a release build.
fn stage(system: System, built: &Path) -> Result<PathBuf> {
    let (folder, for_windows) = (workspace::target().join("dist").join(name(system)), system == System::Windows);
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    fs::create_dir_all(&folder)?;
    let copy_stripped = |file: &str| {
        let mut strip = if for_windows { windows::mingw("strip")? } else { Command::new("strip") };
        run(strip.arg(built.join(file)).arg("-o").arg(folder.join(file)))
    };
    copy_stripped(if for_windows { "zluda.exe" } else { "zluda" })?;
    for library in layout::libraries(for_windows) {
        copy_stripped(library.file)?;
        library.make_aliases(&folder)?;
    }
    run(Command::new("cp").current_dir(workspace::root()).arg("-r").args(DOCUMENTS).arg(&folder))?;
    Ok(folder)
}

pub fn tarball(built: &Path) -> Result<PathBuf> {
    let folder = stage(System::Linux, built)?;
    let (archive, mut tar) = (folder.with_added_extension("tar.gz"), Command::new("tar"));
    tar.args(["--create", "--gzip", "--sort=name", "--owner=0", "--group=0", "--mode=u=rwX,go=rX", "--file"])
        .arg(&archive);
    run(tar.arg(name(System::Linux)).current_dir(folder.join("..")))?;
    Ok(archive)
}

pub fn zip(built: &Path) -> Result<PathBuf> {
    fn add(zip: &mut ZipWriter<File>, path: &Path, name: &str) -> Result<()> {
        if path.is_file() {
            zip.start_file(name, SimpleFileOptions::default())?;
            return Ok(io::copy(&mut File::open(path)?, zip).map(drop)?);
        }
        fs::read_dir(path)?.try_for_each(|entry| {
            let entry = entry?;
            add(zip, &entry.path(), &format!("{name}/{}", entry.file_name().display()))
        })
    }
    let folder = stage(System::Windows, built)?;
    let archive = folder.with_added_extension("zip");
    let mut zip = ZipWriter::new(File::create(&archive)?);
    add(&mut zip, &folder, &name(System::Windows))?;
    zip.finish()?;
    Ok(archive)
}
