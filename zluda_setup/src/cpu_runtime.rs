//! Intel's OpenCL CPU runtime, which runs kernels on machines with no Intel GPU.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::{Wheel, install_once, is_installed, unpack_wheels};

const WHEELS: [Wheel; 3] = [
    Wheel {
        name: "intel-opencl-rt",
        version: "2026.2.1",
        sha256: "c6c9e339ce1865d58e57000541abd2513db9476bf48abcc116b7cfd0dcfb7377",
    },
    Wheel {
        name: "intel-cmplr-lib-rt",
        version: "2026.2.1",
        sha256: "f0d2610fafcbbb5b4fe0d7883cdfb040dac1d4fd04af92ba5e083cea0b364c40",
    },
    Wheel {
        name: "tbb",
        version: "2023.2.0",
        sha256: "7d80615b6e970f11671fa05b6eaa9483ac864fbfe525ac280271a78b37870b7c",
    },
];

/// The wheels hold most libraries two or three times; these are the names under which the runtime opens them.
const LIBRARIES: [&str; 7] =
    ["libintelocl.so", "libimf.so", "libintlc.so.5", "libirng.so", "libsvml.so", "libtbb.so.12", "libtbbmalloc.so.2"];
const LIBRARY_PREFIXES: [&str; 5] = ["libcommon_clang.so.", "libocl_svml_", "clbltfn", "cllibrary", "cl.cfg"];

/// Where [`install`] puts the runtime.
pub fn folder() -> Result<PathBuf> {
    zluda_paths::cpu_runtime().context("this user has no data folder")
}

/// The runtime's main library, which exports the OpenCL API.
pub fn library() -> Result<PathBuf> {
    Ok(folder()?.join("lib").join(LIBRARIES[0]))
}

/// Downloads the runtime unless this version is already there, and returns its folder.
pub fn install() -> Result<PathBuf> {
    let (folder, stamp) = (folder()?, Wheel::requirements(&WHEELS));
    if !is_installed(&folder, &stamp) {
        eprintln!(
            "Downloading Intel's OpenCL CPU runtime {} (270 MB; 400 MB on disk).\n\
             It is proprietary software under the Intel End User License Agreement for Developer Tools,\n\
             whose text will be in {}.",
            WHEELS[0].version,
            folder.join("licenses").display()
        );
        install_once(&folder, &stamp, |staging| unpack_wheels(&WHEELS, staging, place))?;
    }
    Ok(folder)
}

fn place(member: &Path) -> Option<PathBuf> {
    let name = member.file_name()?.to_str()?;
    if name == "LICENSE.txt" || member.parent()?.ends_with("licensing") {
        let package = member.iter().next()?.to_str()?.split('-').next()?;
        return Some(Path::new("licenses").join(package).join(name));
    }
    let needed = LIBRARIES.contains(&name) || LIBRARY_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
    needed.then(|| Path::new("lib").join(name))
}
