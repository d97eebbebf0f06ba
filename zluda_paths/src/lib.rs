//! The folders in which the project keeps a user's files. Each is `None` for a user with no home folder.

pub mod layout;

use std::path::PathBuf;

/// Where `zluda setup` unpacks Intel's CPU runtime. The libraries are in its `lib`.
pub fn cpu_runtime() -> Option<PathBuf> {
    Some(dirs::data_local_dir()?.join("zluda").join("cpu-runtime"))
}

/// Where compiled kernels are cached, one file for each. It is ours alone, even under `CUDA_CACHE_PATH`.
pub fn kernel_cache() -> Option<PathBuf> {
    let chosen = std::env::var_os("CUDA_CACHE_PATH").filter(|path| !path.is_empty()).map(PathBuf::from);
    Some(chosen.or_else(dirs::cache_dir)?.join("zluda").join("kernels"))
}

/// Where a command from `cargo install` unpacks the libraries that it carries, in one folder for each build.
pub fn unpacked_libraries() -> Option<PathBuf> {
    Some(dirs::cache_dir()?.join("zluda").join("libraries"))
}
