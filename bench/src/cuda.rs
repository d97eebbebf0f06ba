//! A workload through the CUDA driver API.

use anyhow::Result;
use cuda_api::*;
use cuda_client::{Buffer, Context, Kernel, Module, check};

use crate::workload::{Argument, Prepared, Workload};

pub struct CudaLaunch<'a> {
    context: Context,
    workload: &'a Workload,
    kernel: Kernel<'a>,
    buffers: Vec<Buffer<u32>>,
    /// The texture object for an image, and its texels.
    image: Option<(CUtexObject, Buffer<u32>)>,
}

fn texture(context: Context, texels: &[u32]) -> Result<(CUtexObject, Buffer<u32>)> {
    let (memory, side, mut object) = (context.upload(texels)?, texels.len().isqrt(), 0);
    let mut resource = CUDA_RESOURCE_DESC { resType: CU_RESOURCE_TYPE_PITCH2D, ..Default::default() };
    let sampling = CUDA_TEXTURE_DESC {
        addressMode: [CU_TR_ADDRESS_MODE_CLAMP; 3],
        filterMode: CU_TR_FILTER_MODE_LINEAR,
        ..Default::default()
    };
    // SAFETY: the resource is all zeros so far, and the pointers are to locals.
    unsafe {
        let pitched = &mut resource.res.pitch2D;
        (pitched.devPtr, pitched.format, pitched.numChannels) = (memory.address, CU_AD_FORMAT_FLOAT, 1);
        (pitched.width, pitched.height, pitched.pitchInBytes) = (side, side, 4 * side);
        check(context.api.cuTexObjectCreate(&mut object, &resource, &sampling, std::ptr::null()), "cuTexObjectCreate")?;
    }
    Ok((object, memory))
}

impl<'a> CudaLaunch<'a> {
    pub fn new(context: Context, module: &'a Module, workload: &'a Workload) -> Result<Self> {
        let buffers = workload.initial_buffers().map(|words| context.upload(words)).collect::<Result<_>>()?;
        let image = workload.arguments.iter().find_map(|argument| match argument {
            Argument::Image(texels) => Some(texture(context, texels)),
            _ => None,
        });
        Ok(Self { context, workload, kernel: module.kernel(workload.name)?, buffers, image: image.transpose()? })
    }

    /// Captures `launches` launches, and returns a function that replays them and waits.
    pub fn graph(&self, launches: u32) -> Result<impl Fn() -> Result<()>> {
        let (context, api, mut kernel) = (self.context, self.context.api, self.kernel);
        let (mut graph, mut executable) = (CUgraph::default(), CUgraphExec::default());
        // SAFETY: the pointers are to locals.
        unsafe {
            check(api.cuStreamCreate(&mut kernel.stream, 0), "cuStreamCreate")?;
            check(api.cuStreamBeginCapture_v2(kernel.stream, CU_STREAM_CAPTURE_MODE_GLOBAL), "cuStreamBeginCapture")?;
            (0..launches).try_for_each(|_| self.launch_as(kernel))?;
            check(api.cuStreamEndCapture(kernel.stream, &mut graph), "cuStreamEndCapture")?;
            check(api.cuGraphInstantiateWithFlags(&mut executable, graph, 0), "cuGraphInstantiate")?;
        }
        Ok(move || {
            // SAFETY: the function borrows `self`, which owns what the graph uses.
            check(unsafe { api.cuGraphLaunch(executable, kernel.stream) }, "cuGraphLaunch")?;
            context.synchronize()
        })
    }

    fn launch_as(&self, kernel: Kernel) -> Result<()> {
        let mut buffers = self.buffers.iter();
        let arguments = self.workload.arguments.iter().map(|argument| match argument {
            Argument::Scalar(word) => word as &dyn cuda_client::Argument,
            Argument::Buffer(_) => buffers.next().expect("one buffer was made for each"),
            Argument::Image(_) => &self.image.as_ref().expect("a texture was made for it").0,
        });
        let ([gx, gy], [bx, by]) = (self.workload.grid, self.workload.block);
        // SAFETY: the suite describes each kernel's arguments.
        unsafe { kernel.launch([gx, gy, 1], [bx, by, 1], &arguments.collect::<Vec<_>>()) }
    }
}

impl Prepared for CudaLaunch<'_> {
    fn launch(&self) -> Result<()> {
        self.launch_as(self.kernel)
    }

    fn wait(&self) -> Result<()> {
        self.context.synchronize()
    }

    fn buffers(&self) -> Result<Vec<Vec<u32>>> {
        self.buffers.iter().map(Buffer::read).collect()
    }
}
