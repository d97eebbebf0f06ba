//! The libraries that an installed command carries. The build script says when it does.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use zluda_paths::layout;
use zluda_setup::{install_once, is_installed};

/// In the order of [`layout::libraries`], or empty.
static CONTENTS: &[&[u8]] = include!(concat!(env!("OUT_DIR"), "/embedded.rs"));
const ID: &str = env!("EMBEDDED_ID");

/// The folder that holds them, if there are any. Each build has its own, so an upgrade disturbs no running program.
pub fn unpacked() -> Result<Option<PathBuf>> {
    if CONTENTS.is_empty() {
        return Ok(None);
    }
    let folder = zluda_paths::unpacked_libraries().context("this user has no cache folder")?.join(ID);
    let libraries = || layout::libraries(cfg!(windows)).iter().zip(CONTENTS);
    // Programs that clean caches take single files.
    let is_whole = |(library, contents): (&layout::Library, &&[u8])| {
        let has_size =
            |name: &&str| folder.join(name).metadata().is_ok_and(|found| found.len() == contents.len() as u64);
        library.aliases.iter().chain([&library.file]).all(has_size)
    };
    if is_installed(&folder, ID) && !libraries().all(is_whole) {
        let _ = fs::remove_dir_all(&folder);
    }
    let unpack = |staging: &Path| {
        Ok(libraries().try_for_each(|(library, contents)| {
            fs::write(staging.join(library.file), contents).and_then(|()| library.make_aliases(staging))
        })?)
    };
    install_once(&folder, ID, unpack).context("cannot unpack the libraries")?;
    Ok(Some(folder))
}
