//! Identifies the compiler for the kernel cache, and makes the library answer to NVIDIA's names on Linux.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{fs, io};

fn main() -> io::Result<()> {
    let mut compiler = DefaultHasher::new();
    hash_sources(Path::new("../ptx/src"), &mut compiler);
    println!("cargo::rerun-if-changed=../ptx/src");
    println!("cargo::rustc-env=COMPILER_ID={:x}", compiler.finish());
    zluda_paths::layout::answer_to_libcuda()
}

fn hash_sources(path: &Path, hasher: &mut DefaultHasher) {
    let Ok(entries) = fs::read_dir(path) else { return fs::read(path).expect("a source file").hash(hasher) };
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.expect("a source file").path()).collect();
    paths.sort();
    paths.iter().for_each(|path| hash_sources(path, hasher));
}
