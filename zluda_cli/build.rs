//! `cargo install` keeps only executables, so for it the command carries its libraries within itself.

use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, io};

use zluda_paths::layout;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=build.rs");
    let (out, target) = (PathBuf::from(env::var_os("OUT_DIR").ok_or("no OUT_DIR")?), env::var("TARGET")?);
    let (mut files, mut hasher) = (String::new(), DefaultHasher::new());
    // Cargo leaves this file in the checkouts that it makes for `--git`. In others, nothing is built twice.
    if cfg!(feature = "embed") || fs::exists("../.cargo-ok")? {
        let (libraries, folder) = (layout::libraries(target.contains("windows")), out.join("libraries"));
        let mut cargo = Command::new(env::var_os("CARGO").ok_or("no CARGO")?);
        cargo.args(["build", "--release", "--locked", "--lib", "--target", &target]).stdout(io::stderr());
        // The cargo that runs us has its own folders locked.
        cargo.env("CARGO_TARGET_DIR", &folder).env("CARGO_BUILD_BUILD_DIR", &folder);
        if !cargo.args(libraries.iter().flat_map(|library| ["--package", library.package])).status()?.success() {
            return Err("the libraries did not build".into());
        }
        for library in libraries {
            let path = folder.join(&target).join("release").join(library.file);
            fs::read(&path)?.hash(&mut hasher);
            files += &format!("include_bytes!({path:?}),");
            // Cargo lists a library's sources beside it, in the syntax of make.
            let sources = fs::read_to_string(path.with_extension("d"))?.replace("\\ ", "\0");
            for source in sources.split_whitespace().skip(1) {
                println!("cargo::rerun-if-changed={}", source.replace('\0', " "));
            }
        }
    }
    println!("cargo::rustc-env=EMBEDDED_ID={:016x}", hasher.finish());
    Ok(fs::write(out.join("embedded.rs"), format!("&[{files}]"))?)
}
