//! Makes the library answer to NVIDIA's names on Linux.

use std::env;
use std::path::PathBuf;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_OS").as_deref() == Ok("linux") {
        // nodelete: cudart unloads the driver after a failed start, and then calls it at exit.
        // symbolic: `cuGetProcAddress` must give our functions, even with another libcuda in front of us.
        println!("cargo::rustc-link-arg=-Wl,-soname,libcuda.so.1,-z,nodelete,-Bsymbolic-functions");
        link_names();
    }
}

fn link_names() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let build = out.ancestors().find(|folder| folder.ends_with("build")).expect("OUT_DIR is under `build`");
    for link in ["libcuda.so.1", "libcuda.so"].map(|name| build.with_file_name(name)) {
        #[cfg(unix)]
        if !link.is_symlink() {
            std::os::unix::fs::symlink("libnvcuda.so", &link).expect("the profile folder is writable");
        }
    }
}
