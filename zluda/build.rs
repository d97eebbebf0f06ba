//! Identifies the compiler for the kernel cache, and makes the library answer to NVIDIA's names on Linux.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

fn main() {
    let mut compiler = DefaultHasher::new();
    hash_sources(Path::new("../ptx/src"), &mut compiler);
    println!("cargo::rerun-if-changed=../ptx/src");
    println!("cargo::rustc-env=COMPILER_ID={:x}", compiler.finish());
    if env::var("CARGO_CFG_TARGET_OS").as_deref() == Ok("linux") {
        // nodelete: cudart unloads the driver after a failed start, and then calls it at exit.
        // symbolic: `cuGetProcAddress` must give our functions, even with another libcuda in front of us.
        println!("cargo::rustc-link-arg=-Wl,-soname,libcuda.so.1,-z,nodelete,-Bsymbolic-functions");
        link_names();
    }
}

fn hash_sources(path: &Path, hasher: &mut DefaultHasher) {
    let Ok(entries) = fs::read_dir(path) else { return fs::read(path).expect("a source file").hash(hasher) };
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.expect("a source file").path()).collect();
    paths.sort();
    paths.iter().for_each(|path| hash_sources(path, hasher));
}

fn link_names() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let build = out.ancestors().find(|folder| folder.ends_with("build")).expect("OUT_DIR is under `build`");
    for link in ["libcuda.so.1", "libcuda.so", "libnvidia-ml.so.1", "libnvidia-ml.so"] {
        let link = build.with_file_name(link);
        #[cfg(unix)]
        if !link.is_symlink() {
            std::os::unix::fs::symlink("libnvcuda.so", &link).expect("the profile folder is writable");
        }
    }
}
