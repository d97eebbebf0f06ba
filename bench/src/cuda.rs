//! A workload through the CUDA driver API.

use anyhow::Result;
use cuda_client::{Buffer, Context, Kernel, Module};

use crate::workload::{Argument, Prepared, Workload};

pub struct CudaLaunch<'a> {
    context: Context,
    workload: &'a Workload,
    kernel: Kernel<'a>,
    buffers: Vec<Buffer<u32>>,
}

impl<'a> CudaLaunch<'a> {
    pub fn new(context: Context, module: &'a Module, workload: &'a Workload) -> Result<Self> {
        let buffers = workload.initial_buffers().map(|words| context.upload(words)).collect::<Result<_>>()?;
        Ok(Self { context, workload, kernel: module.kernel(workload.name)?, buffers })
    }
}

impl Prepared for CudaLaunch<'_> {
    fn launch(&self) -> Result<()> {
        let mut buffers = self.buffers.iter();
        let arguments = self.workload.arguments.iter().map(|argument| match argument {
            Argument::Scalar(word) => word as &dyn cuda_client::Argument,
            Argument::Buffer(_) => buffers.next().expect("one buffer was made for each"),
        });
        let ([gx, gy], [bx, by]) = (self.workload.grid, self.workload.block);
        // SAFETY: the suite describes each kernel's arguments.
        unsafe { self.kernel.launch([gx, gy, 1], [bx, by, 1], &arguments.collect::<Vec<_>>()) }
    }

    fn wait(&self) -> Result<()> {
        self.context.synchronize()
    }

    fn buffers(&self) -> Result<Vec<Vec<u32>>> {
        self.buffers.iter().map(Buffer::read).collect()
    }
}
