//! `zluda replay`. Each launch starts from its own recorded memory, so one wrong kernel does not spoil those after it.

mod compare;
mod kernel;
mod memory;

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, ensure};
use clap::Args;
use cuda_client::{Api, Context};
use dump_format::{Launch, Outcome, Reader};
use regex_lite::Regex;

use crate::driver;
use kernel::Code;
use memory::Memory;

#[derive(Args)]
pub struct Options {
    /// What `zluda run --dump` wrote, or one process's folder in it.
    #[arg(value_name = "DIR")]
    dump: PathBuf,
    /// Only launches whose (mangled) kernel name has a match for this regular expression.
    #[arg(long, value_name = "PATTERN")]
    kernels: Option<Regex>,
    /// Only the launch with this number. It runs even if it failed or never ended when it was recorded.
    #[arg(long, value_name = "NUMBER")]
    launch: Option<u64>,
    /// Go on after a launch that differs.
    #[arg(long)]
    keep_going: bool,
    #[command(flatten)]
    tolerance: compare::Options,
    /// Replay on another libcuda: `system` for NVIDIA's, or a path.
    #[arg(long, value_name = "LIBRARY")]
    driver: Option<PathBuf>,
    /// The CUDA device.
    #[arg(long, default_value_t = 0, value_name = "NUMBER")]
    device: i32,
}

enum Verdict {
    Matches,
    Differs(String),
    Uncompared(String),
}

struct Replay<'a> {
    options: &'a Options,
    context: Context,
    device: String,
    matched: u64,
    uncompared: u64,
    differences: Vec<String>,
}

pub fn run(options: &Options) -> Result<()> {
    let processes = dump_format::processes(&options.dump)?;
    processes.iter().try_for_each(|folder| Reader::open(folder).map(drop))?;
    let context = Context::primary(Api::open(&driver::chosen(options.driver.as_deref())?)?, options.device)?;
    let device = context.device_name()?;
    let mut replay = Replay { options, context, device, matched: 0, uncompared: 0, differences: Vec::new() };
    processes.iter().try_for_each(|folder| replay.process(folder))?;

    let Replay { matched, uncompared, differences, .. } = replay;
    writeln!(io::stdout(), "{matched} match, {} differ, {uncompared} not compared", differences.len())?;
    ensure!(differences.is_empty(), "{}", differences[0]);
    ensure!(matched > 0, "no launch was compared; summary.txt in the dump says why launches were not captured");
    Ok(())
}

impl Replay<'_> {
    fn is_over(&self) -> bool {
        !self.differences.is_empty() && !self.options.keep_going
    }

    fn process(&mut self, folder: &Path) -> Result<()> {
        let (mut reader, options, mut out) = (Reader::open(folder)?, self.options, io::stdout());
        let (mut modules, mut is_first) = (HashMap::new(), true);
        while !self.is_over()
            && let Some((launch, outcome)) = reader.next_launch()?
        {
            if options.launch.is_some_and(|number| number != launch.number)
                || options.kernels.as_ref().is_some_and(|pattern| !pattern.is_match(&launch.kernel))
            {
                continue;
            }
            if std::mem::take(&mut is_first) {
                let recorded = launch.device.escape_debug();
                writeln!(out, "{}: recorded on {recorded}, replayed on {}", folder.display(), self.device)?;
            }
            // The name comes first, in case the kernel crashes or hangs.
            let name = format!("launch {} ({})", launch.number, launch.kernel.escape_debug());
            write!(out, "{name}: ").and_then(|()| out.flush())?;
            let verdict = match &outcome {
                Outcome::Failed(reason) if options.launch.is_none() => Ok(Verdict::Uncompared(reason.clone())),
                _ => {
                    let code = modules.entry(launch.module);
                    let code = code.or_insert_with(|| Code::load(self.context, reader.module(launch.module)?));
                    let code = code.as_ref().map_err(|error| anyhow!("{error:#}"));
                    code.and_then(|code| self.launch(&reader, code, &launch, &outcome))
                }
            };
            // A fault leaves the context unusable, so not even --keep-going gets past it.
            match verdict.inspect_err(|_| _ = writeln!(out, "failed")).with_context(|| name.clone())? {
                Verdict::Matches => {
                    self.matched += 1;
                    writeln!(out, "matches")?;
                }
                Verdict::Uncompared(reason) => {
                    self.uncompared += 1;
                    writeln!(out, "not compared: {}", reason.escape_debug())?;
                }
                Verdict::Differs(how) => {
                    writeln!(out, "{how}")?;
                    self.differences.push(format!("{name}: {how}"));
                }
            }
        }
        Ok(())
    }

    fn launch(&self, reader: &Reader, code: &Code, launch: &Launch, outcome: &Outcome) -> Result<Verdict> {
        // Only our driver gives a function the same address in every run.
        let shares_addresses = self.options.driver.is_none() && launch.device == self.device;
        let memory = Memory::restore(self.context, reader, code, launch, shares_addresses)?;
        let mut parameters = launch.parameters.clone();
        memory.relocate(&mut parameters);
        if let Err(refusal) = code.launch(launch, &mut parameters) {
            return Ok(Verdict::Differs(format!("cannot run: {refusal:#}")));
        }
        self.context.synchronize().map_err(|fault| anyhow!("{fault}{}", code.caveat))?;
        let after = match outcome {
            Outcome::After(after) => after,
            Outcome::Failed(reason) => return Ok(Verdict::Uncompared(format!("it ran here, but then: {reason}"))),
        };
        let judge = self.options.tolerance.judge(|| code.uses_f64(launch));
        for (index, (buffer, chunks)) in launch.buffers.iter().zip(after).enumerate() {
            let mut differences = compare::Differences::default();
            for piece in reader.contents(buffer, chunks) {
                let (offset, mut expected) = piece?;
                let got = memory.read(index, offset, expected.len())?;
                memory.translate(index, offset, &mut expected, Some(&got));
                differences.add(&judge, offset, &got, &expected);
            }
            if let Some(how) = differences.describe(buffer.size) {
                let origin = buffer.origin.escape_debug();
                return Ok(Verdict::Differs(format!(
                    "buffer {:#x} ({origin}) differs {how}{}",
                    buffer.address, code.caveat
                )));
            }
        }
        Ok(Verdict::Matches)
    }
}
