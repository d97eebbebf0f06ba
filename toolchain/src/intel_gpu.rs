//! Intel's GPU compiler and driver, unpacked from Debian's packages. Both run without a GPU, and execute nothing.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use zluda_setup::install_once;

use crate::capture;

const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    /// Debian unstable: the newest driver, the compiler and the Level Zero headers.
    Current,
    /// Debian 12: Level Zero 1.3, which has no in-order lists.
    Old,
}

impl Release {
    fn suite(self) -> &'static str {
        match self {
            Self::Current => "sid",
            Self::Old => "bookworm",
        }
    }

    fn packages(self) -> &'static [&'static str] {
        match self {
            Self::Current => {
                &["libze1", "libze-dev", "libze-intel-gpu1", "intel-opencl-icd", "intel-ocloc", "libigc2", "libigdfcl2"]
            }
            Self::Old => &["libze1", "intel-opencl-icd", "libigc1", "libigdfcl1"],
        }
    }
}

/// One release's packages with all they depend on, down to the C library.
pub struct Stack {
    root: PathBuf,
}

impl Stack {
    /// Needs apt, configured with a Debian mirror. The machine's own packages and apt state stay untouched.
    pub fn fetch(release: Release) -> Result<Self> {
        let root = crate::cache()?.join(format!("intel-gpu-{}", release.suite()));
        install_once(&root, &release.packages().join(" "), |staging| {
            eprintln!("Downloading Intel's GPU driver from Debian {}, under the MIT licence.", release.suite());
            unpack_packages(release, staging)
        })?;
        Ok(Self { root })
    }

    /// The packages' `/`.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The folder with `libze_loader.so.1`, `libze_intel_gpu.so.1` and the validation layer.
    pub fn libraries(&self) -> PathBuf {
        self.root.join("usr/lib/x86_64-linux-gnu")
    }

    /// Runs `program` on this stack's dynamic linker and libraries, searching `more_libraries` first.
    pub fn command(&self, program: impl AsRef<OsStr>, more_libraries: &[&Path]) -> Result<Command> {
        // Debian 12 keeps the C library under /lib, and later releases under /usr/lib.
        let own = [self.libraries(), self.root.join("lib/x86_64-linux-gnu")];
        let linker = own.iter().map(|folder| folder.join("ld-linux-x86-64.so.2")).find(|path| path.exists());
        let search = std::env::join_paths(more_libraries.iter().copied().chain(own.iter().map(PathBuf::as_path)))?;
        let mut command = Command::new(linker.context("the packages hold no dynamic linker")?);
        command.arg("--library-path").arg(search).arg(program);
        Ok(command)
    }
}

/// The Debian mirror that this machine's apt uses.
pub fn debian_mirror() -> Result<String> {
    let listing = ["indextargets", "--no-release-info", "--format", "$(REPO_URI)"];
    let mirrors = capture(Command::new("apt-get").args(listing)).context("Intel's GPU packages are fetched by apt")?;
    let mirror = mirrors.lines().find(|uri| uri.ends_with("/debian/") || uri.ends_with("/debian.list/"));
    Ok(mirror.context("apt has no Debian mirror to fetch Intel's GPU packages from")?.to_owned())
}

fn unpack_packages(release: Release, root: &Path) -> Result<()> {
    let state = tempfile::tempdir_in(root)?;
    let state = state.path();
    let archives = state.join("archives");
    for folder in [state.join("lists/partial"), archives.join("partial"), state.join("empty")] {
        fs::create_dir_all(folder)?;
    }
    fs::write(state.join("status"), "")?;
    let source = format!("deb [arch=amd64 signed-by={KEYRING}] {} {} main\n", debian_mirror()?, release.suite());
    fs::write(state.join("sources.list"), source)?;

    let apt = || {
        let mut apt = Command::new("apt-get");
        let paths = [
            ("Dir::Etc::sourcelist", "sources.list"),
            ("Dir::Etc::sourceparts", "empty"),
            ("Dir::Etc::preferencesparts", "empty"),
            ("Dir::State::lists", "lists"),
            ("Dir::State::status", "status"),
            ("Dir::State::extended_states", "extended_states"),
            ("Dir::Cache", "."),
        ];
        for (setting, path) in paths {
            apt.arg(format!("-o{setting}={}", state.join(path).display()));
        }
        apt.args(["-oAcquire::Languages=none", "-oDebug::NoLocking=1", "--yes"]);
        apt
    };
    capture(apt().args(["update", "--error-on=any"]))?;
    capture(apt().args(["install", "--download-only", "--no-install-recommends"]).args(release.packages()))?;
    for entry in fs::read_dir(archives)? {
        let package = entry?.path();
        if package.extension().is_some_and(|extension| extension == "deb") {
            capture(Command::new("dpkg-deb").arg("--extract").arg(package).arg(root))?;
        }
    }
    Ok(())
}
