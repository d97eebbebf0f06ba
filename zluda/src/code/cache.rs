//! Results of compilation on disk, keyed on all that went into them. Each is a file: a checksum, then the value.
//!
//! Files appear whole, by renaming, so processes need no lock. Any failure is a miss.

use crate::os;
use crate::prelude::*;
use crate::settings::settings;
use blake3::{Hash, Hasher, OUT_LEN};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

const REFRESH_AGE: Duration = Duration::from_secs(3600);

fn folder() -> Option<&'static Path> {
    static FOLDER: LazyLock<Option<&Path>> = LazyLock::new(|| {
        let folder = settings().cache_folder.as_deref()?;
        let unusable = |error| log::info!("not caching kernels in {}: {error}", folder.display());
        os::private_folder(folder).map_err(unusable).ok().map(|()| folder)
    });
    *FOLDER
}

pub fn key<'a>(inputs: impl IntoIterator<Item = &'a [u8]>) -> Hash {
    let mut hasher = Hasher::new();
    inputs.into_iter().for_each(|input| _ = hasher.update(&input.len().to_le_bytes()).update(input));
    hasher.finalize()
}

fn checksum(key: Hash, entry: &[u8]) -> Hash {
    blake3::keyed_hash(key.as_bytes(), entry)
}

pub fn load<T: DeserializeOwned>(key: Hash) -> Option<T> {
    let path = folder()?.join(key.to_string());
    let file = fs::read(&path).ok()?;
    let (_, entry) = file.split_first_chunk::<OUT_LEN>().filter(|(sum, entry)| checksum(key, entry) == **sum)?;
    // The oldest files are the first to go, and this one is in use.
    if path.metadata().and_then(|it| it.modified()).is_ok_and(|time| time.elapsed().is_ok_and(|age| age > REFRESH_AGE))
    {
        let _ = File::options().write(true).open(path).and_then(|file| file.set_modified(SystemTime::now()));
    }
    postcard::from_bytes(entry).ok()
}

pub fn store(key: Hash, value: &impl Serialize) {
    let Some((folder, entry)) = folder().and_then(|folder| Some((folder, postcard::to_allocvec(value).ok()?))) else {
        return;
    };
    let stored = write_whole(&folder.join(key.to_string()), &[checksum(key, &entry).as_bytes(), &entry]);
    if let Err(error) = stored.and(trim(folder, (OUT_LEN + entry.len()) as u64)) {
        log::info!("cannot cache a kernel in {}: {error}", folder.display());
    }
}

/// Writes a file that only the user can read, and that nobody sees in part.
pub fn write_whole(path: &Path, parts: &[&[u8]]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    parts.iter().try_for_each(|part| file.write_all(part))?;
    file.persist(path).map(drop).map_err(|error| error.error)
}

/// Keeps the folder within its limit by deleting the least recently used files, those of killed writers included.
fn trim(folder: &Path, added: u64) -> io::Result<()> {
    /// What this process may add before it looks at the folder again.
    static ALLOWANCE: Mutex<u64> = Mutex::new(0);
    let mut allowance = ALLOWANCE.lock();
    if let Some(rest) = allowance.checked_sub(added) {
        *allowance = rest;
        return Ok(());
    }
    let describe =
        |entry: fs::DirEntry| entry.metadata().ok().and_then(|it| Some((it.modified().ok()?, it.len(), entry.path())));
    let mut files: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(describe).collect();
    files.sort();
    *allowance = settings().cache_bytes / 16;
    let mut total: u64 = files.iter().map(|(_, size, _)| size).sum();
    for (_, size, path) in files {
        if total + *allowance <= settings().cache_bytes {
            break;
        }
        // Another process may be trimming too.
        let _ = fs::remove_file(path);
        total -= size;
    }
    Ok(())
}
