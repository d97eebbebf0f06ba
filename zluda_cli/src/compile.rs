//! `zluda compile`.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use clap::builder::PossibleValuesParser;
use ptx::{Launch, Specialisation, Target, Variant};
use rayon::prelude::*;

use crate::kernels::Selection;

/// File systems allow 255 bytes, and C++ names can be far longer.
const LONGEST_STEM: usize = 200;

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    selection: Selection,
    /// The device family.
    #[arg(long, default_value = "bmg", value_parser = PossibleValuesParser::new(Target::NAMES))]
    target: String,
    /// Write DIR/NAME.spv for each kernel. A very long name is cut, and a repeated one numbered.
    #[arg(short, long, value_name = "DIR", required_unless_present = "ir")]
    output: Option<PathBuf>,
    /// Print the IR from which the SPIR-V is made.
    #[arg(long)]
    ir: bool,
    /// Compile the fallback that serves any launch, not the fast variant that a typical launch gets.
    #[arg(long)]
    general: bool,
}

pub fn run(options: &Options) -> Result<()> {
    let Options { selection, output, .. } = options;
    let target = Target::named(&options.target).context("unknown target")?;
    let specialisation = if options.general { Specialisation::General } else { Specialisation::Tuned };
    let (mut selected, mut failed, mut stems) = (0, 0, HashSet::new());
    for texts in selection.texts()? {
        let module = selection.link(texts)?;
        let kernels = Vec::from_iter(selection.kernels(&module));
        let compile = |&(index, kernel): &_| {
            let launch = selection.typical_launch(kernel);
            let ir = options.ir.then(|| module.print_ir(index, &target, &launch.get(), specialisation));
            let variant = output.as_ref().map(|_| module.compile(index, &target, &launch.get(), specialisation));
            Ok::<_, ptx::Error>((launch, ir.transpose()?, variant.transpose()?))
        };
        let results: Vec<_> = kernels.par_iter().map(compile).collect();
        for ((_, kernel), result) in kernels.iter().zip(results) {
            selected += 1;
            let Ok((launch, ir, variant)) = result.inspect_err(|error| eprintln!("zluda: {error}")) else {
                failed += 1;
                continue;
            };
            if let Some(ir) = ir {
                writeln!(io::stdout(), "{ir}")?;
            }
            if let Some((folder, variant)) = output.as_ref().zip(variant) {
                let path = folder.join(unused_stem(&kernel.name, &mut stems) + ".spv");
                fs::create_dir_all(folder)
                    .and_then(|()| fs::write(&path, bytemuck::cast_slice(&variant.spirv)))
                    .with_context(|| format!("cannot write {}", path.display()))?;
                if !options.ir {
                    let threads = threads_per_item(&variant, &launch.get());
                    writeln!(io::stdout(), "{}: threads per work-item: {threads}", path.display())?;
                }
            }
        }
    }
    selection.conclude(selected, failed)
}

fn threads_per_item(variant: &Variant, launch: &Launch) -> f64 {
    let volume = |a: [u32; 3], b: [u32; 3]| a.into_iter().chain(b).map(f64::from).product::<f64>();
    let dispatch = variant.dispatch(launch);
    volume(launch.grid, launch.block) / volume(dispatch.group_count, dispatch.group_size)
}

fn unused_stem(name: &str, used: &mut HashSet<String>) -> String {
    let plain = name.chars().map(|each| if each.is_ascii_alphanumeric() || "_$%".contains(each) { each } else { '_' });
    let mut stem: String = plain.take(LONGEST_STEM).collect();
    if used.contains(&stem) {
        // No kernel's name has a dot, and the count only grows.
        stem += &format!(".{}", used.len());
    }
    used.insert(stem.clone());
    stem
}
