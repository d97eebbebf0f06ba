//! Where our libraries are, and NVIDIA's.

use std::env;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use cuda_client::{Api, Context};
use zluda_paths::layout;

use crate::embedded;

const FILE_NAME: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

pub fn existing(path: PathBuf) -> Result<PathBuf> {
    ensure!(
        path.exists(),
        "{} is missing; `cargo build --release` builds it, and `cargo install --path` needs `--features embed`",
        path.display()
    );
    Ok(path)
}

/// Our libcuda. The other libraries lie beside it.
pub fn library() -> Result<PathBuf> {
    let beside = env::current_exe()?.with_file_name(FILE_NAME);
    existing(embedded::unpacked()?.map_or(beside, |folder| folder.join(FILE_NAME)))
}

/// The dump recorder, under the driver's name.
pub fn recorder() -> Result<PathBuf> {
    let mut folder = library()?;
    folder.pop();
    // A build script cannot copy a library that is yet to be linked.
    if cfg!(windows) {
        layout::WINDOWS.iter().try_for_each(|library| library.make_aliases(&folder))?;
    }
    existing(folder.join(layout::RECORDER_FOLDER).join(FILE_NAME))
}

/// The full path for a `--driver` option.
pub fn chosen(choice: Option<&Path>) -> Result<PathBuf> {
    match choice {
        None => library(),
        Some(choice) if choice == "system" => system_library().context("this system has no CUDA driver of its own"),
        Some(path) => {
            let path = std::path::absolute(path)?;
            Api::open(&path)?.address("cuInit").with_context(|| format!("{} is no CUDA driver", path.display()))?;
            Ok(path)
        }
    }
}

#[cfg(unix)]
fn system_library() -> Result<PathBuf> {
    use std::ffi::{CStr, OsStr};
    use std::os::unix::ffi::OsStrExt;

    let function = Api::open(FILE_NAME.as_ref())?.address("cuInit").context("it lacks cuInit")?;
    // SAFETY: zero is a valid description, and a successful call gives a name that ends in NUL.
    let name = unsafe {
        let mut found = std::mem::zeroed();
        ensure!(libc::dladdr(function as _, &mut found) != 0, "it has no file");
        CStr::from_ptr(found.dli_fname)
    };
    Ok(std::path::absolute(OsStr::from_bytes(name.to_bytes()))?)
}

#[cfg(windows)]
fn system_library() -> Result<PathBuf> {
    let path = Path::new(&env::var_os("SystemRoot").context("SystemRoot is not set")?).join("System32").join(FILE_NAME);
    Api::open(&path).map(|_| path)
}

pub fn context(device: i32) -> Result<Context> {
    Context::primary(Api::open(&library()?)?, device)
}
