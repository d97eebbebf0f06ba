//! NVIDIA's compiler and runtime libraries, and programs built with them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use twox_hash::XxHash3_128;
use zluda_setup::{Wheel, install_once};

const LICENCE: &str = "NVIDIA's End User License Agreement (see licenses/ in its folder)";

const CUDA_13: [Wheel; 6] = [
    Wheel {
        name: "nvidia-cuda-nvcc",
        version: "13.5.79.post1",
        sha256: "f798d20ae5a3684b4dd08b4d38e72c284023d21c2c99fee5917d02268e81fd6d",
    },
    Wheel {
        name: "nvidia-nvvm",
        version: "13.5.79",
        sha256: "6344a46b0d656b8a895ccce0e6e8d0d367b323dccaa6d8c3b0018d6d06c7caa9",
    },
    Wheel {
        name: "nvidia-cuda-crt",
        version: "13.5.79",
        sha256: "3f0bb34086652b99925eba59087b095fd10d5f9569c25bcb73e666ba4ebebb94",
    },
    Wheel {
        name: "nvidia-cuda-runtime",
        version: "13.5.76",
        sha256: "9b23c3a1cfd00e47ab730c5f74c5ae75521feb803bf4e65b7870e8b6bbff5f13",
    },
    Wheel {
        name: "nvidia-cuda-cccl",
        version: "13.3.5.0.6",
        sha256: "d5230098fa2df5021e1a00c0c4eee41797671a91119d31e892463e5ccf3ee326",
    },
    Wheel {
        name: "nvidia-curand",
        version: "10.4.5.76",
        sha256: "7a1dc0a6779b2a2f16822b420f36b2c6b1e67efb9f498af913cd21a8acfda16b",
    },
];

const CUDART_12: [Wheel; 2] = [
    Wheel {
        name: "nvidia-cuda-runtime-cu12",
        version: "12.9.79",
        sha256: "25bba2dfb01d48a9b59ca474a1ac43c6ebf7011f1b0b8cc44f54eb6ac48a96c3",
    },
    Wheel {
        name: "nvidia-cuda-nvcc-cu12",
        version: "12.9.86",
        sha256: "5d6a0d32fdc7ea39917c20065614ae93add6f577d840233237ff08e9a38f58f0",
    },
];

/// Older runtimes, whose wheels hold only the shared library.
const OLD_CUDARTS: [Wheel; 2] = [
    Wheel {
        name: "nvidia-cuda-runtime-cu11",
        version: "11.8.89",
        sha256: "92d04069a987e1fbc9213f8376d265df0f7bb42617d44f5eda1f496acea7f2d1",
    },
    Wheel {
        name: "nvidia-cuda-runtime-cu12",
        version: "12.0.107",
        sha256: "9ab985dd92728e1c577bb75ae83dcc42357ce7c00016c782e8b196f6fea05b91",
    },
];

/// The folder with CUDA 11.8's `libcudart.so.11.0` and CUDA 12.0's `libcudart.so.12`.
pub fn old_runtimes() -> Result<PathBuf> {
    crate::from_wheels("cudart-old", LICENCE, &OLD_CUDARTS, &["nvidia/cuda_runtime/lib"])
}

/// The CUDA 13 toolkit: `bin`, `include` and `lib`.
pub fn toolkit() -> Result<PathBuf> {
    crate::from_wheels("cuda-13", LICENCE, &CUDA_13, &["nvidia/cu13"])
}

/// CUDA 12's headers and runtime libraries: `include` and `lib`. No wheel holds nvcc 12 itself.
pub fn runtime_12() -> Result<PathBuf> {
    crate::from_wheels("cudart-12", LICENCE, &CUDART_12, &["nvidia/cuda_runtime", "nvidia/cuda_nvcc"])
}

/// The folder that holds `cudart64_12.dll`.
pub fn windows_runtime_12() -> Result<PathBuf> {
    let wheel = Wheel { sha256: "8e018af8fa02363876860388bd10ccb89eb9ab8fb0aa749aaf58430a9f7c4891", ..CUDART_12[0] };
    crate::from_wheels("cudart-12-windows", LICENCE, &[wheel], &["nvidia/cuda_runtime/bin"])
}

/// A CUDA compiler with the options that select its runtime.
pub struct Nvcc {
    program: PathBuf,
    options: Vec<OsString>,
    version: String,
}

impl Nvcc {
    /// The pinned nvcc 13, or the one that `ZLUDA_TEST_NVCC` names.
    pub fn new() -> Result<Self> {
        let Some(program) = env::var_os("ZLUDA_TEST_NVCC") else { return Self::pinned() };
        let version = crate::capture(Command::new(&program).arg("--version"))?;
        Ok(Self { program: program.into(), options: Vec::new(), version })
    }

    /// Builds what the driver would see from nvcc 12: its launch stubs, its cudart and LZ4 fatbins.
    pub fn with_runtime_12() -> Result<Self> {
        let (mut nvcc, runtime) = (Self::pinned()?, runtime_12()?);
        nvcc.version += &Wheel::requirements(&CUDART_12);
        nvcc.options = vec![
            "-I".into(),
            runtime.join("include").into(),
            "-L".into(),
            runtime.join("lib").into(),
            "--compress-mode=speed".into(),
        ];
        Ok(nvcc)
    }

    fn pinned() -> Result<Self> {
        Ok(Self { program: toolkit()?.join("bin/nvcc"), options: Vec::new(), version: Wheel::requirements(&CUDA_13) })
    }

    /// Compiles `sources` and returns the path of the output, which is named after the first.
    ///
    /// Outputs are cached on the compiler, the options, the sources and the `.h` files that lie beside them.
    pub fn build(&self, sources: &[impl AsRef<Path>], options: &[&str]) -> Result<PathBuf> {
        let sources: Vec<&Path> = sources.iter().map(AsRef::as_ref).collect();
        let first = sources.first().context("nvcc needs a source file")?;
        let name = first.file_stem().context("a source file needs a name")?;
        let home = first.parent().context("a source file needs a folder")?;

        let key = format!("{:032x}", self.fingerprint(&sources, home, options)?);
        let folder = crate::cache()?.join("built").join(&key);
        install_once(&folder, &key, |staging| {
            // Relative names keep the checkout's path out of __FILE__, and so out of the output.
            let names = sources.iter().map(|source| source.strip_prefix(home).unwrap_or(source));
            let mut nvcc = Command::new(&self.program);
            nvcc.current_dir(home).args(&self.options).args(options).args(names).arg("-o").arg(staging.join(name));
            crate::capture(&mut nvcc).map(drop)
        })?;
        Ok(folder.join(name))
    }

    /// The PTX for compute capability 8.0 of one source file.
    pub fn ptx(&self, source: &Path) -> Result<String> {
        Ok(fs::read_to_string(self.build(&[source], &["-ptx", "-arch=compute_80"])?)?)
    }

    fn fingerprint(&self, sources: &[&Path], home: &Path, options: &[&str]) -> Result<u128> {
        let mut headers = fs::read_dir(home)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        headers.retain(|path| path.extension().is_some_and(|extension| extension == "h"));
        headers.sort();
        let mut inputs = format!("{:?}", (&self.version, &self.options, options));
        for file in sources.iter().copied().chain(headers.iter().map(PathBuf::as_path)) {
            let text = fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))?;
            inputs += &format!("{:?}", (file.file_name(), text));
        }
        Ok(XxHash3_128::oneshot(inputs.as_bytes()))
    }
}
