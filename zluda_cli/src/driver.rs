//! Where our libcuda is.

use std::env;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use cuda_client::{Api, Context};

const FILE_NAME: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };

/// The library lies beside this command.
pub fn library() -> Result<PathBuf> {
    let library = env::current_exe()?.with_file_name(FILE_NAME);
    ensure!(library.exists(), "{} is missing; `cargo build --release` builds it", library.display());
    Ok(library)
}

pub fn context(device: i32) -> Result<Context> {
    Context::primary(Api::open(&library()?)?, device)
}
