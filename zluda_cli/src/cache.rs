//! `zluda cache`.

use std::fs::{self, DirEntry};
use std::io::ErrorKind;
use std::path::Path;
use std::ptr::null_mut;

use anyhow::{Context as _, Result};
use clap::{Args, Subcommand};
use cuda_api::*;
use cuda_client::{Context, Module, check};
use indicatif::{HumanBytes, ProgressBar};
use ptx::{Launch, Signature};

use crate::driver;
use crate::kernels::Selection;

#[derive(Args)]
pub struct Options {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Print the cache's folder and size (the default). CUDA_CACHE_PATH moves it.
    Show,
    /// Delete all cached kernels. They are compiled again when they are next launched.
    Clear,
    /// Compile a program's kernels now, without running them.
    ///
    /// Code is tuned to the block shape, so this saves time only for launches with the shape that it used.
    Fill(Selection),
}

pub fn run(options: &Options) -> Result<()> {
    let folder = zluda_paths::kernel_cache().context("this user has no cache folder")?;
    match &options.action {
        None | Some(Action::Show) => {}
        Some(Action::Clear) => entries(&folder)?.iter().try_for_each(|entry| fs::remove_file(entry.path()))?,
        Some(Action::Fill(selection)) => fill(selection)?,
    }
    let entries = entries(&folder)?;
    let bytes = entries.iter().filter_map(|entry| entry.metadata().ok()).map(|metadata| metadata.len()).sum();
    println!("{}: {} entries, {}", folder.display(), entries.len(), HumanBytes(bytes));
    Ok(())
}

fn entries(folder: &Path) -> Result<Vec<DirEntry>> {
    match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        listing => listing.and_then(Iterator::collect).with_context(|| format!("cannot read {}", folder.display())),
    }
}

fn fill(selection: &Selection) -> Result<()> {
    let (modules, context) = (selection.texts()?, driver::context(0)?);
    let (progress, mut failed) = (ProgressBar::new(0), 0);
    for texts in modules {
        let loaded = context.load_image(&image::linked_image(&texts))?;
        let module = selection.link(texts)?;
        progress.inc_length(selection.kernels(&module).count() as u64);
        for (_, kernel) in selection.kernels(&module) {
            if let Err(error) = build(&context, &loaded, kernel, &selection.typical_launch(kernel).get()) {
                progress.suspend(|| eprintln!("zluda: kernel {}: {error:#}", kernel.name));
                failed += 1;
            }
            progress.inc(1);
        }
    }
    progress.finish_and_clear();
    selection.conclude(progress.position() as usize, failed)
}

/// Instantiating a graph compiles its launches, and runs nothing.
fn build(context: &Context, module: &Module, kernel: &Signature, launch: &Launch) -> Result<()> {
    let offsets = kernel.parameters.iter().map(|parameter| parameter.offset as usize);
    let mut arguments: Vec<*mut c_void> = offsets.map(|offset| launch.parameters[offset..].as_ptr() as _).collect();
    let node = CUDA_KERNEL_NODE_PARAMS {
        func: module.kernel(&kernel.name)?.handle,
        gridDimX: launch.grid[0],
        gridDimY: launch.grid[1],
        gridDimZ: launch.grid[2],
        blockDimX: launch.block[0],
        blockDimY: launch.block[1],
        blockDimZ: launch.block[2],
        kernelParams: arguments.as_mut_ptr(),
        ..Default::default()
    };
    let (api, mut graph, mut executable) = (context.api, CUgraph::default(), CUgraphExec::default());
    // SAFETY: the arguments follow the kernel's signature, and the graph is never launched.
    unsafe {
        check(api.cuGraphCreate(&mut graph, 0), "cuGraphCreate")?;
        let added = api.cuGraphAddKernelNode_v2(&mut CUgraphNode::default(), graph, null_mut(), 0, &node);
        let built = check(added, "cuGraphAddKernelNode")
            .and_then(|()| check(api.cuGraphInstantiateWithFlags(&mut executable, graph, 0), "cuGraphInstantiate"))
            .and_then(|()| check(api.cuGraphExecDestroy(executable), "cuGraphExecDestroy"));
        built.and(check(api.cuGraphDestroy(graph), "cuGraphDestroy"))
    }
}
