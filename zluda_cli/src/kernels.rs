//! The kernels in a file, and a launch to compile each for when no program has asked for one.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use cuda_api::image;
use ptx::{Launch, Module, Signature};

/// The compute capability that the driver reports, which chooses among a fatbin's targets.
const ARCHITECTURE: u32 = 80;

#[derive(Args)]
pub struct Selection {
    /// PTX, a fatbin, a cubin with line information, or an executable, library or object file built by nvcc.
    file: PathBuf,
    /// Only the kernel with this (mangled) name.
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// The block shape to tune for [default: the kernel's launch bounds, or else 256].
    #[arg(long, value_name = "X,Y,Z", value_parser = parse_block)]
    block: Option<[u32; 3]>,
}

fn parse_block(text: &str) -> Result<[u32; 3]> {
    let sizes = text.split(',').map(|size| size.trim().parse()).collect::<Result<Vec<u32>, _>>()?;
    let threads = sizes.iter().fold(1, |product: u32, &size| product.saturating_mul(size));
    ensure!(sizes.len() <= 3 && (1..=1024).contains(&threads), "a block has up to three sizes and 1 to 1024 threads");
    Ok([0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(1)))
}

impl Selection {
    /// The PTX texts of each module in the file.
    pub fn texts(&self) -> Result<Vec<Vec<String>>> {
        let read = || {
            let bytes = fs::read(&self.file)?;
            let is_host_file = [&b"\x7fELF"[..], b"MZ", b"!<arch>"].iter().any(|magic| bytes.starts_with(magic));
            // A cubin is an ELF file too.
            anyhow::Ok(match is_host_file.then(|| image::modules_in_host_file(&bytes, ARCHITECTURE)) {
                Some(Ok(modules)) => modules,
                Some(Err(error)) => {
                    vec![image::ptx(&bytes, ARCHITECTURE).ok().filter(|_| bytes[0] == 0x7f).ok_or(error)?]
                }
                None => vec![image::ptx(&bytes, ARCHITECTURE)?],
            })
        };
        read().with_context(|| self.file.display().to_string())
    }

    pub fn link(&self, texts: Vec<String>) -> Result<Module> {
        Module::link(texts).with_context(|| self.file.display().to_string())
    }

    pub fn kernels<'a>(&'a self, module: &'a Module) -> impl Iterator<Item = (usize, &'a Signature)> {
        module
            .kernels()
            .iter()
            .enumerate()
            .filter(|(_, kernel)| self.kernel.as_ref().is_none_or(|name| *name == kernel.name))
    }

    /// Fails unless some kernels were selected and none failed.
    pub fn conclude(&self, selected: usize, failed: usize) -> Result<()> {
        let name = self.kernel.as_ref().map_or(String::new(), |name| format!(" named {name}"));
        ensure!(selected > 0, "{} has no kernel{name}", self.file.display());
        ensure!(failed == 0, "{failed} of {selected} kernels failed");
        Ok(())
    }

    pub fn typical_launch(&self, kernel: &Signature) -> TypicalLaunch {
        let block = self.block.or(kernel.required_block).unwrap_or([kernel.max_threads.unwrap_or(256), 1, 1]);
        // Moderate counts and well-spaced addresses, which pass the guards that real arguments pass.
        let mut parameters = vec![0; kernel.parameter_bytes as usize];
        for (number, parameter) in (1u64..).zip(&kernel.parameters) {
            let bytes = &mut parameters[parameter.offset as usize..][..parameter.size as usize];
            match bytes.len() {
                4 => bytes.copy_from_slice(&1024u32.to_le_bytes()),
                8 => bytes.copy_from_slice(&(number << 24).to_le_bytes()),
                _ => {}
            }
        }
        TypicalLaunch { grid: [64, if block[1] > 1 { 64 } else { 1 }, 1], block, parameters }
    }
}

pub struct TypicalLaunch {
    grid: [u32; 3],
    block: [u32; 3],
    parameters: Vec<u8>,
}

impl TypicalLaunch {
    pub fn get(&self) -> Launch<'_> {
        Launch {
            grid: self.grid,
            block: self.block,

            parameters: &self.parameters,
            is_buffer: |_| true,
            ..Launch::default()
        }
    }
}
