//! `cargo xtask setup`.

use anyhow::Result;
use toolchain::intel_gpu::{self, Release, Stack};
use toolchain::{cuda, spirv};
use zluda_setup::cpu_runtime;

pub fn everything() -> Result<()> {
    println!("Intel's CPU runtime: {}", cpu_runtime::install()?.display());
    println!("CUDA 13 toolkit:     {}", cuda::toolkit()?.display());
    println!("CUDA 12 runtime:     {}", cuda::runtime_12()?.display());
    println!("SPIR-V tools:        {}", spirv::tools()?.display());
    if let Err(reason) = intel_gpu::debian_mirror() {
        println!("Intel's GPU driver:  not fetched: {reason}");
        return Ok(());
    }
    for release in [Release::Current, Release::Old] {
        println!("Intel's GPU driver:  {}", Stack::fetch(release)?.root().display());
    }
    Ok(())
}
