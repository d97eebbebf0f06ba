//! Folders that are either complete or absent.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use anyhow::{Context, Result};

const STAMP_FILE: &str = ".installed";

/// Whether [`install_once`] has filled `folder` with the contents that `stamp` describes.
pub fn is_installed(folder: &Path, stamp: &str) -> bool {
    fs::read_to_string(folder.join(STAMP_FILE)).is_ok_and(|found| found == stamp)
}

/// Has `fill` write a staging folder and renames that to `folder`, unless `folder` already matches `stamp`.
///
/// Concurrent callers take turns. If `fill` fails or the process is killed, an earlier installation stays as it was.
pub fn install_once(folder: &Path, stamp: &str, fill: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
    if is_installed(folder, stamp) {
        return Ok(());
    }
    let parent = folder.parent().context("an installation folder needs a parent")?;
    let lock = fs::create_dir_all(parent)
        .and_then(|()| File::create(folder.with_added_extension("lock")))
        .with_context(|| format!("cannot write to {}", parent.display()))?;
    lock.lock()?;
    if is_installed(folder, stamp) {
        return Ok(());
    }

    let (staging, replaced) = (folder.with_added_extension("partial"), folder.with_added_extension("replaced"));
    remove_if_present(&staging)?;
    remove_if_present(&replaced)?;
    fs::create_dir(&staging)?;
    if let Err(error) = fill(&staging) {
        remove_if_present(&staging)?;
        return Err(error);
    }
    fs::write(staging.join(STAMP_FILE), stamp)?;
    if folder.exists() {
        fs::rename(folder, &replaced)?;
    }
    fs::rename(&staging, folder)?;
    Ok(remove_if_present(&replaced)?)
}

fn remove_if_present(folder: &Path) -> io::Result<()> {
    if folder.exists() { fs::remove_dir_all(folder) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use anyhow::bail;

    use super::*;

    fn write(text: &'static str) -> impl FnOnce(&Path) -> Result<()> {
        move |staging| Ok(fs::write(staging.join("file"), text)?)
    }

    #[test]
    fn only_a_new_stamp_reinstalls() {
        let home = tempfile::tempdir().unwrap();
        let folder = home.path().join("tool-1.2");
        install_once(&folder, "1", write("first")).unwrap();
        install_once(&folder, "1", write("ignored")).unwrap();
        assert_eq!(fs::read_to_string(folder.join("file")).unwrap(), "first");
        install_once(&folder, "2", write("second")).unwrap();
        assert_eq!(fs::read_to_string(folder.join("file")).unwrap(), "second");
    }

    #[test]
    fn a_failed_upgrade_keeps_the_old_installation() {
        let home = tempfile::tempdir().unwrap();
        let folder = home.path().join("tool");
        install_once(&folder, "1", write("first")).unwrap();
        let half_done = |staging: &Path| {
            write("half")(staging)?;
            bail!("the download broke off")
        };
        assert!(install_once(&folder, "2", half_done).is_err());
        assert!(is_installed(&folder, "1"));
        assert_eq!(fs::read_to_string(folder.join("file")).unwrap(), "first");
        assert!(!home.path().join("tool.partial").exists());
    }
}
