//! Launches, and the graphs that hide them from us.

use cuda_api::*;
use dump_format::Shape;

use crate::call::Call;
use crate::capture::{self, Request};

type Pointers = *mut *mut c_void;

pub unsafe fn cuLaunchKernel(
    call: &Call,
    function: CUfunction,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    dynamic_shared_bytes: u32,
    _: CUstream,
    pointers: Pointers,
    extra: Pointers,
) -> CUresult {
    let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
    let shape = Shape { grid, block, dynamic_shared_bytes, cooperative: false };
    // SAFETY: by this module's rule.
    unsafe { capture::launch(call, &Request { function, shape, has_clusters: false, pointers, extra }) }
}

pub unsafe fn cuLaunchCooperativeKernel(
    call: &Call,
    function: CUfunction,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    dynamic_shared_bytes: u32,
    _: CUstream,
    pointers: Pointers,
) -> CUresult {
    let (grid, block, extra) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z], std::ptr::null_mut());
    let shape = Shape { grid, block, dynamic_shared_bytes, cooperative: true };
    // SAFETY: by this module's rule.
    unsafe { capture::launch(call, &Request { function, shape, has_clusters: false, pointers, extra }) }
}

pub unsafe fn cuLaunchKernelEx(
    call: &Call,
    config: *const CUlaunchConfig,
    function: CUfunction,
    pointers: Pointers,
    extra: Pointers,
) -> CUresult {
    // SAFETY: by this module's rule. An attribute's identifier says which member of its value is in use.
    unsafe {
        let Some(config) = config.as_ref() else { return call.forward() };
        let attributes =
            (0..config.numAttrs as usize).map_while(|index| config.attrs.as_ref().map(|_| &*config.attrs.add(index)));
        let value = |id| attributes.clone().find(|attribute| attribute.id == id).map(|attribute| &attribute.value);
        let shape = Shape {
            grid: [config.gridDimX, config.gridDimY, config.gridDimZ],
            block: [config.blockDimX, config.blockDimY, config.blockDimZ],
            dynamic_shared_bytes: config.sharedMemBytes,
            cooperative: value(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).is_some_and(|value| value.cooperative != 0),
        };
        let cluster = value(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).map(|value| value.clusterDim);
        let has_clusters = cluster.is_some_and(|size| size.x.max(size.y).max(size.z) > 1);
        capture::launch(call, &Request { function, shape, has_clusters, pointers, extra })
    }
}

pub fn cuGraphLaunch(call: &Call, _: CUgraphExec, _: CUstream) -> CUresult {
    capture::omit(call.recorder, "kernels in graphs", "they run without a call of their own");
    call.forward()
}

macro_rules! graph_starters {
    ($($name:ident($($more:ty),*);)*) => {$(
        pub fn $name(call: &Call, stream: CUstream $(, _: $more)*) -> CUresult {
            call.forward_and(|| call.recorder.capturer.graph_streams.lock().push(stream))
        }
    )*};
}

graph_starters! {
    cuStreamBeginCapture();
    cuStreamBeginCapture_v2(CUstreamCaptureMode);
    cuStreamBeginCaptureToGraph(CUgraph, *const CUgraphNode, *const CUgraphEdgeData, usize, CUstreamCaptureMode);
    cuStreamBeginRecaptureToGraph(CUstreamCaptureMode, CUgraph, CUgraphRecaptureCallback, *mut c_void);
}

pub fn cuStreamEndCapture(call: &Call, stream: CUstream, _: *mut CUgraph) -> CUresult {
    // A failure ends the stream's capture too.
    let (result, mut streams) = (call.forward(), call.recorder.capturer.graph_streams.lock());
    if let Some(index) = streams.iter().position(|&known| known == stream) {
        streams.swap_remove(index);
    }
    result
}
