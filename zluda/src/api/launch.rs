//! Launches.

use crate::abi::slice;
use crate::code::Function;
use crate::graph::capture;
use crate::prelude::*;
use crate::work::{Launch, Parameters, Shape, Stream, Work};

pub(super) unsafe fn prepare(
    function: Arc<Function>,
    shape: Shape,
    pointers: *mut *mut c_void,
    extra: *mut *mut c_void,
) -> Result<Launch> {
    let signature = function.kernel.signature();
    let mut parameters = Parameters::from_elem(0, signature.parameter_bytes as usize);
    let places = signature.parameters.iter().map(|parameter| (parameter.offset, parameter.size));
    unsafe { pack_parameters(&mut parameters, places, pointers, extra) }.ok_or(InvalidValue)?;
    Launch::new(function, shape, parameters)
}

unsafe fn launch(
    function: CUfunction,
    shape: Shape,
    stream: &Stream,
    pointers: *mut *mut c_void,
    extra: *mut *mut c_void,
) -> Result {
    let function = Function::resolve(function, || Ok(stream.context.clone()))?;
    let launch = unsafe { prepare(function, shape, pointers, extra) };
    start(launch.inspect_err(|_| _ = capture::refuse_on(stream))?, stream)
}

pub(super) fn start(launch: Launch, stream: &Stream) -> Result {
    ensure(launch.function.context.id == stream.context.id, InvalidHandle)?;
    stream.enqueue(Work::Launch(launch))
}

pub unsafe fn cuLaunchKernel(
    function: CUfunction,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    dynamic_shared_bytes: u32,
    stream: Arc<Stream>,
    pointers: *mut *mut c_void,
    extra: *mut *mut c_void,
) -> Result {
    let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
    unsafe {
        launch(function, Shape { grid, block, dynamic_shared_bytes, cooperative: false }, &stream, pointers, extra)
    }
}

pub unsafe fn cuLaunchCooperativeKernel(
    function: CUfunction,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    dynamic_shared_bytes: u32,
    stream: Arc<Stream>,
    pointers: *mut *mut c_void,
) -> Result {
    let (grid, block, extra) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z], std::ptr::null_mut());
    unsafe {
        launch(function, Shape { grid, block, dynamic_shared_bytes, cooperative: true }, &stream, pointers, extra)
    }
}

/// The shape in a structure that has CUDA's usual names for it.
macro_rules! shape_of {
    ($given:expr) => {
        Shape {
            grid: [$given.gridDimX, $given.gridDimY, $given.gridDimZ],
            block: [$given.blockDimX, $given.blockDimY, $given.blockDimZ],
            dynamic_shared_bytes: $given.sharedMemBytes,
            cooperative: false,
        }
    };
}

pub(super) use shape_of;

pub(super) fn apply_attribute(shape: &mut Shape, id: CUlaunchAttributeID, value: &CUlaunchAttributeValue) -> Result {
    // SAFETY: the identifier says which member is in use.
    unsafe {
        match id {
            CU_LAUNCH_ATTRIBUTE_COOPERATIVE => shape.cooperative = value.cooperative != 0,
            CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION => {
                ensure(value.clusterDim.x.max(value.clusterDim.y).max(value.clusterDim.z) <= 1, NotSupported)?;
            }
            CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE => {
                ensure(value.deviceUpdatableKernelNode.deviceUpdatable == 0, NotSupported)?;
            }
            hint => valid(hint < CU_LAUNCH_ATTRIBUTE_MAX)?,
        }
    }
    Ok(())
}

pub unsafe fn cuLaunchKernelEx(
    config: &CUlaunchConfig,
    function: CUfunction,
    pointers: *mut *mut c_void,
    extra: *mut *mut c_void,
) -> Result {
    let (stream, mut shape, mut events) = (Stream::resolve(config.hStream)?, shape_of!(config), Vec::new());
    for CUlaunchAttribute { id, value, .. } in unsafe { slice(config.attrs, config.numAttrs as usize) }? {
        match *id {
            // These may fire before the kernel ends, and need not.
            CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT => events.push(unsafe { value.programmaticEvent.event }),
            CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT => events.push(unsafe { value.launchCompletionEvent.event }),
            id => apply_attribute(&mut shape, id, value).map_err(|error| match error {
                NotSupported => stream.context.health.refuse_launch(error),
                _ => error,
            })?,
        }
    }
    let events = events.into_iter().map(crate::work::Event::find).collect::<Result<Vec<_>>>()?;
    unsafe { launch(function, shape, &stream, pointers, extra) }?;
    events.into_iter().try_for_each(|event| super::cuEventRecord(event, stream.clone()))
}

/// Level Zero cannot promise that blocks on several devices run at the same time, so the list may have only one.
pub unsafe fn cuLaunchCooperativeKernelMultiDevice(list: *mut CUDA_LAUNCH_PARAMS, count: u32, flags: u32) -> Result {
    valid(count > 0 && flags < 2 * CUDA_COOPERATIVE_LAUNCH_MULTI_DEVICE_NO_POST_LAUNCH_SYNC)?;
    valid(count as usize <= crate::driver::devices()?.len())?;
    let [given] = (unsafe { slice(list, count as usize) })? else { return Err(NotSupported) };
    let (stream, shape) = (Stream::find(given.hStream)?, Shape { cooperative: true, ..shape_of!(given) });
    stream.context.health.check()?;
    unsafe { launch(given.function, shape, &stream, given.kernelParams, std::ptr::null_mut()) }
}
