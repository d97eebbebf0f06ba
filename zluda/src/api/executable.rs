//! Instantiating, launching and updating graphs.

use super::pointer::write_sized;
use crate::abi::{c_text, optional, slice};
use crate::graph::{Executable, Graph, Mismatch, capture};
use crate::prelude::*;
use crate::work::Stream;

pub fn cuGraphInstantiateWithFlags(out: &mut CUgraphExec, graph: Arc<Graph>, flags: u64) -> Result {
    valid(flags < 2 * u64::from(CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY))?;
    ensure(flags & u64::from(CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) == 0, NotSupported)?;
    Executable::instantiate(&graph, flags).map(|executable| *out = executable.handle)
}

pub unsafe fn cuGraphInstantiate_v2(
    out: &mut CUgraphExec,
    graph: Arc<Graph>,
    culprit: Option<&mut CUgraphNode>,
    log: *mut c_char,
    size: usize,
) -> Result {
    optional(culprit, CUgraphNode::default());
    // The log is optional.
    let _ = unsafe { c_text(log, size, "") };
    cuGraphInstantiateWithFlags(out, graph, 0)
}
pub use cuGraphInstantiate_v2 as cuGraphInstantiate;

pub fn cuGraphInstantiateWithParams(
    out: &mut CUgraphExec,
    graph: Arc<Graph>,
    given: &mut CUDA_GRAPH_INSTANTIATE_PARAMS,
) -> Result {
    let is_unused = graph.conditions.lock().iter().any(|condition| !condition.has_node.load(Relaxed));
    let result = cuGraphInstantiateWithFlags(out, graph, given.flags);
    given.hErrNode_out = CUgraphNode::default();
    given.result_out = match result {
        Ok(()) => CUDA_GRAPH_INSTANTIATE_SUCCESS,
        Err(_) if is_unused => CUDA_GRAPH_INSTANTIATE_CONDITIONAL_HANDLE_UNUSED,
        Err(_) => CUDA_GRAPH_INSTANTIATE_ERROR,
    };
    result
}

pub fn cuGraphExecDestroy(executable: CUgraphExec) -> Result {
    Executable::unregister(executable).map(drop)
}

pub fn cuGraphExecGetFlags(executable: Arc<Executable>, flags: &mut u64) -> Result {
    *flags = executable.flags & !u64::from(CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD);
    Ok(())
}

pub fn cuGraphExecGetId(executable: Arc<Executable>, id: &mut u32) -> Result {
    *id = executable.handle.0 as u32;
    Ok(())
}

pub fn cuGraphLaunch(executable: Arc<Executable>, stream: Arc<Stream>) -> Result {
    capture::refuse_on(&stream)?;
    executable.launch(&stream).and_then(|()| stream.after_launch())
}

/// The kernels were compiled and the memory set aside when the nodes were made.
pub fn cuGraphUpload(_: Arc<Executable>, stream: Arc<Stream>) -> Result {
    capture::refuse_on(&stream)
}

pub fn cuGraphExecUpdate(
    executable: Arc<Executable>,
    graph: Arc<Graph>,
    culprit: Option<&mut CUgraphNode>,
    outcome: &mut CUgraphExecUpdateResult,
) -> Result {
    let Mismatch(result, node) = executable.update(&graph).err().unwrap_or_default();
    *outcome = result;
    optional(culprit, node);
    ensure(result == CU_GRAPH_EXEC_UPDATE_SUCCESS, GraphUpdateFailed)
}

pub fn cuGraphExecUpdate_v2(
    executable: Arc<Executable>,
    graph: Arc<Graph>,
    out: &mut CUgraphExecUpdateResultInfo,
) -> Result {
    out.errorFromNode = CUgraphNode::default();
    cuGraphExecUpdate(executable, graph, Some(&mut out.errorNode), &mut out.result)
}

pub fn cuGraphNodeSetEnabled(executable: Arc<Executable>, node: CUgraphNode, value: u32) -> Result {
    executable.enabled(node, |enabled| *enabled = value != 0)
}

pub fn cuGraphNodeGetEnabled(executable: Arc<Executable>, node: CUgraphNode, out: &mut u32) -> Result {
    executable.enabled(node, |enabled| *out = (*enabled).into())
}

/// Graph memory goes back as soon as nothing can use it.
pub fn cuDeviceGraphMemTrim(_: &Device) -> Result {
    crate::graph::release_retired_memory();
    Ok(())
}

pub unsafe fn cuDeviceGetGraphMemAttribute(device: &Device, which: CUgraphMem_attribute, out: *mut c_void) -> Result {
    let [used, reserved] = *device.graph_memory.lock();
    let values = [used.current, used.highest, reserved.current, reserved.highest];
    unsafe { write_sized(out, (*values.get(which.0 as usize).ok_or(InvalidValue)?, 8)) }
}

pub unsafe fn cuDeviceSetGraphMemAttribute(device: &Device, which: CUgraphMem_attribute, value: *mut c_void) -> Result {
    let [used, reserved] = &mut *device.graph_memory.lock();
    match (which, unsafe { slice(value.cast::<u64>(), 1) }?[0]) {
        (CU_GRAPH_MEM_ATTR_USED_MEM_HIGH, 0) => used.highest = used.current,
        (CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH, 0) => reserved.highest = reserved.current,
        _ => return Err(InvalidValue),
    }
    Ok(())
}
