//! Kernel speed: nvcc's PTX through the library, against the OpenCL C twins on the same device.

use std::fs;

use anyhow::{Context as _, Result};
use cuda_client::Context;

use crate::cuda::CudaLaunch;
use crate::opencl::OpenCl;
use crate::timing::best_of;
use crate::workload::{INDEX_TYPES, Prepared, Workload};

/// Seconds for one launch and the wait for it.
pub struct Times {
    pub ours: f64,
    /// For each of [`INDEX_TYPES`].
    pub twins: [f64; 2],
}

impl Times {
    pub fn speed_up(&self) -> f64 {
        self.twins[0].min(self.twins[1]) / self.ours
    }
}

pub fn measure(context: Context, opencl: &OpenCl, workload: &Workload, rounds: u32) -> Result<Times> {
    let module = context.load(&fs::read_to_string(workload.ptx()?)?)?;
    let ours = CudaLaunch::new(context, &module, workload)?;
    let (narrow, wide) = (opencl.prepare(workload, INDEX_TYPES[0])?, opencl.prepare(workload, INDEX_TYPES[1])?);

    let run = |prepared: &dyn Prepared| prepared.launch().and_then(|()| prepared.wait());
    let results = |prepared: &dyn Prepared| run(prepared).and_then(|()| prepared.buffers());
    let reference = results(&narrow)?;
    workload.compare(&results(&wide)?, &reference).context("the twins disagree")?;
    workload.compare(&results(&ours)?, &reference).context("wrong result")?;

    let [ours, narrow, wide] = best_of(rounds, [&|| run(&ours), &|| run(&narrow), &|| run(&wide)])?;
    Ok(Times { ours, twins: [narrow, wide] })
}
