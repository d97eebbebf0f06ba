//! Intel's offline GPU compiler, and what its output says about a kernel.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::capture;
use crate::intel_gpu::{Release, Stack};

/// The driver's options that shape code. Devices that have f64 ignore the last.
pub const DRIVER_OPTIONS: &str = "-ze-fp32-correctly-rounded-divide-sqrt -ze-fp64-gen-emu";

/// Static figures for one kernel.
#[derive(Clone, Copy, Debug)]
pub struct MachineCode {
    pub instructions: u32,
    /// Loads, stores and atomics on global and shared memory.
    pub memory_messages: u32,
    pub spill_bytes: u32,
    /// The work-items that one hardware thread runs.
    pub lanes: u32,
}

pub struct Ocloc {
    stack: Stack,
    /// Whether the compiler may unroll loops.
    pub unroll: bool,
}

impl Ocloc {
    pub fn fetch() -> Result<Self> {
        Ok(Self { stack: Stack::fetch(Release::Current)?, unroll: true })
    }

    /// Builds a `.spv` or `.cl` file that holds one kernel.
    pub fn compile(&self, source: &Path, device: &str, options: &str) -> Result<MachineCode> {
        let folder = tempfile::tempdir()?;
        let mut compile = self.command()?;
        compile.current_dir(&folder).args(["compile", "-device", device, "-output", "kernel", "-output_no_suffix"]);
        compile.args(["-options", options, "-file"]).arg(std::path::absolute(source)?);
        if source.extension().is_some_and(|extension| extension == "spv") {
            compile.arg("-spirv_input");
        }
        if !self.unroll {
            compile.env("IGC_DisableLoopUnroll", "1");
        }
        capture(&mut compile)?;
        capture(self.command()?.current_dir(&folder).args(["disasm", "-file", "kernel.bin", "-dump", "."]))?;
        read_dump(folder.path()).with_context(|| format!("no machine code came of {}", source.display()))
    }

    fn command(&self) -> Result<Command> {
        let mut programs = fs::read_dir(self.stack.root().join("usr/bin"))?.flatten();
        let ocloc = programs.find(|entry| entry.file_name().to_string_lossy().starts_with("ocloc"));
        self.stack.command(ocloc.context("the packages hold no ocloc")?.path(), &[])
    }
}

fn read_dump(folder: &Path) -> Result<MachineCode> {
    let description = fs::read_to_string(folder.join(".ze_info"))?;
    let field = |name: &str| description.lines().find_map(|line| line.split_once(name)).map(|(_, value)| value.trim());
    let assembly = fs::read_to_string(folder.join(format!(".text.{}.asm", field("- name:").context("no kernel")?)))?;

    // Padding follows the last end of thread.
    let code = &assembly[..assembly.rfind("EOT").context("the kernel never ends")?];
    let instructions = code.lines().filter(|line| !line.trim_end().ends_with(':'));
    let is_access = |line: &&str| ["; load", "; store", "; atomic"].iter().any(|kind| line.contains(kind));
    Ok(MachineCode {
        instructions: instructions.clone().count() as u32,
        memory_messages: instructions.filter(is_access).count() as u32,
        spill_bytes: field("spill_size:").map_or(Ok(0), str::parse)?,
        lanes: field("simd_size:").context("no SIMD size")?.parse()?,
    })
}
