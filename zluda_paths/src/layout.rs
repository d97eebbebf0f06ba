//! The libraries that lie beside the `zluda` command, in a build folder, an archive or an installation alike.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// The subfolder in which the dump recorder answers to the driver's names.
pub const RECORDER_FOLDER: &str = "dump";

pub struct Library {
    pub package: &'static str,
    pub file: &'static str,
    /// The names under which programs look for it: links on Linux, and copies on Windows.
    pub aliases: &'static [&'static str],
}

pub const LINUX: &[Library] = &[
    Library {
        package: "zluda",
        file: "libnvcuda.so",
        aliases: &["libcuda.so.1", "libcuda.so", "libnvidia-ml.so.1", "libnvidia-ml.so"],
    },
    Library { package: "level_zero_cpu", file: "liblevel_zero_cpu.so", aliases: &[] },
    Library { package: "zluda_dump", file: "libzluda_dump.so", aliases: &["dump/libcuda.so.1", "dump/libcuda.so"] },
    Library { package: "zluda_interpose", file: "libzluda_interpose.so", aliases: &[] },
];

pub const WINDOWS: &[Library] = &[
    Library { package: "zluda", file: "nvcuda.dll", aliases: &[] },
    Library { package: "level_zero_cpu", file: "level_zero_cpu.dll", aliases: &[] },
    Library { package: "zluda_dump", file: "zluda_dump.dll", aliases: &["dump/nvcuda.dll"] },
];

pub fn libraries(for_windows: bool) -> &'static [Library] {
    if for_windows { WINDOWS } else { LINUX }
}

impl Library {
    /// Gives the library in `folder` those of its aliases that it lacks, or has an older copy under.
    pub fn make_aliases(&self, folder: &Path) -> io::Result<()> {
        let original = folder.join(self.file);
        for (alias, path) in self.aliases.iter().map(|alias| (alias, folder.join(alias))) {
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            if alias.ends_with(".dll") {
                if fs::read(&path).ok() != Some(fs::read(&original)?) {
                    fs::copy(&original, path)?;
                }
            } else if !path.is_symlink() {
                #[cfg(unix)]
                std::os::unix::fs::symlink("../".repeat(alias.matches('/').count()) + self.file, path)?;
            }
        }
        Ok(())
    }
}

/// For the build script of a library that stands in for NVIDIA's. The links dangle until the build ends.
pub fn answer_to_libcuda() -> io::Result<()> {
    let variable = |name| env::var(name).map_err(io::Error::other);
    if variable("CARGO_CFG_TARGET_OS")? != "linux" {
        return Ok(());
    }
    // nodelete: cudart unloads the driver after a failed start, and then calls it at exit.
    // symbolic: `cuGetProcAddress` must give our functions, even with another libcuda in front of us.
    println!("cargo::rustc-link-arg=-Wl,-soname,libcuda.so.1,-z,nodelete,-Bsymbolic-functions");
    let (package, out) = (variable("CARGO_PKG_NAME")?, PathBuf::from(variable("OUT_DIR")?));
    let profile = out.ancestors().find(|folder| folder.ends_with("build")).and_then(Path::parent);
    let profile = profile.ok_or_else(|| io::Error::other("OUT_DIR is not under `build`"))?;
    LINUX.iter().filter(|library| library.package == package).try_for_each(|library| library.make_aliases(profile))
}
