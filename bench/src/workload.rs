//! One kernel with its launch and data.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use toolchain::cuda::Nvcc;
use toolchain::workspace;

/// The types of `index_t` with which each twin is built. The better result is the baseline.
pub const INDEX_TYPES: [&str; 2] = ["int", "long"];

/// Everything is made of 32-bit words.
pub enum Argument {
    Scalar(u32),
    Buffer(Vec<u32>),
    /// A square of f32, which is filtered and clamped at its edges.
    Image(Vec<u32>),
}

/// How the buffers of two implementations must agree after one launch.
#[derive(Clone, Copy)]
pub enum Check {
    Exact,
    /// To within rounding, relative to the buffer's largest value.
    Floats,
}

pub struct Workload {
    pub name: &'static str,
    pub kind: &'static str,
    /// Whether the compiler was tuned without it.
    pub is_held_out: bool,
    pub grid: [u32; 2],
    pub block: [u32; 2],
    pub check: Check,
    pub arguments: Vec<Argument>,
}

/// A workload that is ready to launch on some interface.
pub trait Prepared {
    fn launch(&self) -> Result<()>;
    fn wait(&self) -> Result<()>;
    fn buffers(&self) -> Result<Vec<Vec<u32>>>;

    fn run(&self, launches: u32) -> Result<()> {
        (0..launches).try_for_each(|_| self.launch())?;
        self.wait()
    }
}

/// Where the benchmark leaves its files.
pub fn output_folder() -> Result<PathBuf> {
    let folder = workspace::target().join("bench");
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

impl Workload {
    pub fn source(&self, extension: &str) -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels").join(self.name).with_extension(extension)
    }

    /// Compiles the CUDA source to `target/bench/NAME.ptx`.
    pub fn ptx(&self) -> Result<PathBuf> {
        let path = output_folder()?.join(self.name).with_extension("ptx");
        fs::write(&path, Nvcc::new()?.ptx(&self.source("cu"))?)?;
        Ok(path)
    }

    pub fn initial_buffers(&self) -> impl Iterator<Item = &Vec<u32>> {
        self.arguments.iter().filter_map(|argument| match argument {
            Argument::Buffer(words) => Some(words),
            _ => None,
        })
    }

    pub fn compare(&self, got: &[Vec<u32>], want: &[Vec<u32>]) -> Result<()> {
        if self.initial_buffers().eq(want) {
            bail!("the reference changed no buffer");
        }
        for (buffer, (got, want)) in got.iter().zip(want).enumerate() {
            let slack = 1e-4 * want.iter().map(|&word| f32::from_bits(word).abs()).fold(0.0, f32::max);
            let agree = |(&got, &want): (&u32, &u32)| match self.check {
                Check::Exact => got == want,
                Check::Floats => got == want || (f32::from_bits(got) - f32::from_bits(want)).abs() <= slack,
            };
            if let Some(index) = got.iter().zip(want).position(|pair| !agree(pair)) {
                bail!("word {index} of buffer {buffer} is {:#x}, expected {:#x}", got[index], want[index]);
            }
        }
        Ok(())
    }
}
