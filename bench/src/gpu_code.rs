//! Static code quality: what Intel's GPU compiler makes of our SPIR-V and of the twins, with no loop unrolled.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use toolchain::capture;
use toolchain::cuda::Nvcc;
use toolchain::ocloc::{DRIVER_OPTIONS, MachineCode, Ocloc};

use crate::opencl::build_options;
use crate::report::Table;
use crate::timing::geometric_mean;
use crate::workload::{INDEX_TYPES, Workload, output_folder};

/// OpenCL's division and square root are approximate without this, and CUDA's are exact.
const EXACT_DIVISION: &str = " -cl-fp32-correctly-rounded-divide-sqrt";

/// Figures for each CUDA thread that a hardware thread stands for.
#[derive(Clone, Copy)]
struct Cost {
    instructions: f64,
    messages: f64,
    spill_bytes: u32,
}

impl Cost {
    fn of(code: MachineCode, threads_per_item: f64) -> Self {
        let threads = f64::from(code.lanes) * threads_per_item;
        let [instructions, messages] =
            [code.instructions, code.memory_messages].map(|count| f64::from(count) / threads);
        Self { instructions, messages, spill_bytes: code.spill_bytes }
    }
}

pub fn measure(library: &Path, workloads: &[Workload], devices: &[String]) -> Result<String> {
    let mut ocloc = Ocloc::fetch()?;
    ocloc.unroll = false;
    let headings = devices.iter().flat_map(|device| [format!("{device} instr."), "messages".into(), "spill, B".into()]);
    let mut table = Table::new(&[("Kernel", 20)], &headings.collect::<Vec<_>>());
    let mut ratios = vec![Vec::new(); devices.len()];
    // These twins need hardware that not every GPU has, and a sampler has no instructions to count.
    for workload in workloads.iter().filter(|workload| !["texture", "double"].contains(&workload.kind)) {
        let (ptx, twin) = (Nvcc::new()?.ptx(&rolled(workload, "cu")?)?, rolled(workload, "cl")?);
        let divides = ["div.rn.f32", "rcp.rn.f32", "sqrt.rn.f32"].iter().any(|exact| ptx.contains(exact));
        fs::write(twin.with_extension("ptx"), ptx)?;
        let mut cells = vec![workload.name.to_owned()];
        for (device, ratios) in devices.iter().zip(&mut ratios) {
            let ours = our_cost(library, &ocloc, workload, &twin.with_extension("ptx"), device)?;
            let usual = twin_cost(&ocloc, &twin, device, "")?;
            let exact = if divides { twin_cost(&ocloc, &twin, device, EXACT_DIVISION)? } else { usual };
            let ratio =
                [usual, exact].map(|twin| [ours.instructions / twin.instructions, ours.messages / twin.messages]);
            cells.extend(ratio[0].map(|ratio| format!("{ratio:.2}")));
            cells.push(format!("{} / {}", ours.spill_bytes, usual.spill_bytes));
            ratios.push(ratio);
        }
        table.row(&cells);
    }
    for (twin, label) in ["Geometric mean", "Twins divide exactly"].into_iter().enumerate() {
        let means = ratios.iter().flat_map(|ratios| {
            let mean = |column: usize| format!("{:.2}", geometric_mean(ratios.iter().map(|ratio| ratio[twin][column])));
            [mean(0), mean(1), String::new()]
        });
        table.row(&[label.into()].into_iter().chain(means).collect::<Vec<_>>());
    }
    Ok(table.finish())
}

/// That of the index type which takes fewer instructions.
fn twin_cost(ocloc: &Ocloc, source: &Path, device: &str, options: &str) -> Result<Cost> {
    let [narrow, wide] = INDEX_TYPES.map(|index| ocloc.compile(source, device, &(build_options(index) + options)));
    let (narrow, wide) = (Cost::of(narrow?, 1.0), Cost::of(wide?, 1.0));
    Ok(if narrow.instructions <= wide.instructions { narrow } else { wide })
}

/// A copy of the source in `target/bench/rolled` that forbids unrolling.
fn rolled(workload: &Workload, extension: &str) -> Result<PathBuf> {
    let mut text = fs::read_to_string(workload.source(extension))?;
    for keyword in ["for (", "while ("] {
        text = text.replace(keyword, &format!("_Pragma(\"unroll 1\") {keyword}"));
    }
    let folder = output_folder()?.join("rolled");
    fs::create_dir_all(&folder)?;
    let path = folder.join(workload.name).with_extension(extension);
    fs::write(&path, text)?;
    Ok(path)
}

fn our_cost(library: &Path, ocloc: &Ocloc, workload: &Workload, ptx: &Path, device: &str) -> Result<Cost> {
    let (folder, [x, y]) = (ptx.with_file_name(device), workload.block);
    let mut compile = Command::new(library.with_file_name("zluda"));
    compile.arg("compile").arg(ptx).args(["--target", device, "--block", &format!("{x},{y}"), "-o"]).arg(&folder);
    let summary = capture(&mut compile)?;
    let threads_per_item = summary.split_whitespace().last().context("zluda compile printed no summary")?.parse()?;
    let build = |more| {
        ocloc.compile(&folder.join(workload.name).with_extension("spv"), device, &(DRIVER_OPTIONS.to_owned() + more))
    };
    let mut code = build("")?;
    // As the driver does.
    if code.spill_bytes > 0 {
        code = build(" -ze-opt-large-register-file")?;
    }
    Ok(Cost::of(code, threads_per_item))
}
