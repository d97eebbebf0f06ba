//! Checks on the SPIR-V modules that a test run left in a folder.

use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{fs, thread};

use anyhow::{Result, ensure};
use toolchain::ocloc::{DRIVER_OPTIONS, Ocloc};
use toolchain::spirv;

/// How many modules Intel's compiler gets in a short run. Files are named by hash, so the first are a fair sample.
const SAMPLE: usize = 200;

pub fn validate(folder: &Path) -> Result<()> {
    check_each(list(folder)?, spirv::validate)
}

pub fn build(folder: &Path, device: &str, all: bool) -> Result<()> {
    let (ocloc, mut modules) = (Ocloc::fetch()?, list(folder)?);
    if !all {
        modules.truncate(SAMPLE);
    }
    check_each(modules, |module| ocloc.compile(module, device, DRIVER_OPTIONS).map(drop))
}

fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut modules = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    modules.retain(|path| path.extension().is_some_and(|extension| extension == "spv"));
    modules.sort();
    Ok(modules)
}

fn check_each(modules: Vec<PathBuf>, check: impl Fn(&Path) -> Result<()> + Sync) -> Result<()> {
    let pending = Mutex::new(modules.iter());
    let next = || pending.lock().expect("taking an item cannot panic").next();
    let work =
        || std::iter::from_fn(next).filter_map(|module| check(module).err()).inspect(|e| eprintln!("{e:#}")).count();
    let threads = thread::available_parallelism()?.get();
    let failures: usize = thread::scope(|scope| {
        let workers: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        workers.into_iter().map(|worker| worker.join().expect("a check panicked")).sum()
    });
    println!("{} of {} modules passed", modules.len() - failures, modules.len());
    ensure!(failures == 0, "{failures} modules failed");
    Ok(())
}
