//! Stream capture.

use super::graph::check_edge_data;
use super::node::describe_work;
use crate::abi::{optional, slice};
use crate::graph::capture::{self, Capture};
use crate::graph::{Graph, Recapture};
use crate::prelude::*;
use crate::work::{Stream, Work};

pub fn cuStreamBeginCapture(stream: Arc<Stream>) -> Result {
    cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL)
}

pub fn cuStreamBeginCapture_v2(stream: Arc<Stream>, mode: CUstreamCaptureMode) -> Result {
    Capture::begin(&stream, mode, None, Vec::new(), None)
}

unsafe fn nodes_of<'a>(
    graph: &Graph,
    nodes: *const CUgraphNode,
    data: *const CUgraphEdgeData,
    count: usize,
) -> Result<&'a [CUgraphNode]> {
    let nodes = unsafe { check_edge_data(data, count).and(slice(nodes, count)) }?;
    nodes.iter().try_for_each(|&node| graph.node(node).map(drop)).map(|()| nodes)
}

pub unsafe fn cuStreamBeginCaptureToGraph(
    stream: Arc<Stream>,
    graph: Arc<Graph>,
    nodes: *const CUgraphNode,
    data: *const CUgraphEdgeData,
    count: usize,
    mode: CUstreamCaptureMode,
) -> Result {
    let nodes = unsafe { nodes_of(&graph, nodes, data, count) }?.to_vec();
    Capture::begin(&stream, mode, Some(graph), nodes, None)
}

pub fn cuStreamBeginRecaptureToGraph(
    stream: Arc<Stream>,
    mode: CUstreamCaptureMode,
    graph: Arc<Graph>,
    callback: CUgraphRecaptureCallback,
    data: *mut c_void,
) -> Result {
    let data = data as usize;
    let judge = move |node, [mut old, mut new]: [Work; 2], fits| {
        let [mut old_addresses, mut new_addresses] = Default::default();
        let (old, new) = (describe_work(&mut old, &mut old_addresses), describe_work(&mut new, &mut new_addresses));
        let status = if fits { CU_GRAPH_RECAPTURE_ELIGIBLE_FOR_UPDATE } else { CU_GRAPH_RECAPTURE_ERROR };
        // SAFETY: the application gave us the function to call with this argument.
        callback.is_none_or(|callback| unsafe { callback(data as _, node, &old, &new, status) } == CUDA_SUCCESS)
    };
    let recapture = Recapture::new(&graph, Box::new(judge));
    Capture::begin(&stream, mode, Some(graph.clone()), Vec::new(), Some(recapture))?;
    drop(std::mem::take(&mut *graph.user_objects.lock()));
    Ok(())
}

pub fn cuStreamEndCapture(stream: Arc<Stream>, out: Option<&mut CUgraph>) -> Result {
    let graph = Capture::end(&stream).map(|graph| graph.handle);
    optional(out, graph.unwrap_or_default());
    graph.map(drop)
}

pub fn cuThreadExchangeStreamCaptureMode(mode: &mut CUstreamCaptureMode) -> Result {
    valid(mode.name().is_some()).map(|()| *mode = capture::THREAD_MODE.replace(*mode))
}

pub fn cuStreamIsCapturing(stream: Arc<Stream>, status: &mut CUstreamCaptureStatus) -> Result {
    cuStreamGetCaptureInfo(stream, status, None)
}

pub fn cuStreamGetCaptureInfo(stream: Arc<Stream>, status: &mut CUstreamCaptureStatus, id: Option<&mut u64>) -> Result {
    cuStreamGetCaptureInfo_v2(stream, status, id, None, None, None)
}

pub fn cuStreamGetCaptureInfo_v2(
    stream: Arc<Stream>,
    status: &mut CUstreamCaptureStatus,
    id: Option<&mut u64>,
    graph: Option<&mut CUgraph>,
    nodes: Option<&mut *const CUgraphNode>,
    count: Option<&mut usize>,
) -> Result {
    cuStreamGetCaptureInfo_v3(stream, status, id, graph, nodes, None, count)
}

pub fn cuStreamGetCaptureInfo_v3(
    stream: Arc<Stream>,
    status: &mut CUstreamCaptureStatus,
    id: Option<&mut u64>,
    graph: Option<&mut CUgraph>,
    nodes: Option<&mut *const CUgraphNode>,
    data: Option<&mut *const CUgraphEdgeData>,
    count: Option<&mut usize>,
) -> Result {
    ensure(!stream.is_legacy() || !capture::blocks_legacy(&stream), CaptureImplicit)?;
    *status = CU_STREAM_CAPTURE_STATUS_NONE;
    if let Some(frontier) = &mut *stream.frontier.lock() {
        *status =
            frontier.capture.check().map_or(CU_STREAM_CAPTURE_STATUS_INVALIDATED, |()| CU_STREAM_CAPTURE_STATUS_ACTIVE);
        frontier.edge_data.resize(frontier.nodes.len(), CUgraphEdgeData::default());
        optional(id, frontier.capture.id as u64);
        optional(graph, frontier.capture.graph.handle);
        optional(nodes, frontier.nodes.as_ptr());
        optional(data, frontier.edge_data.as_ptr());
        optional(count, frontier.nodes.len());
    }
    Ok(())
}

pub unsafe fn cuStreamUpdateCaptureDependencies(
    stream: Arc<Stream>,
    nodes: *mut CUgraphNode,
    count: usize,
    flags: u32,
) -> Result {
    unsafe { cuStreamUpdateCaptureDependencies_v2(stream, nodes, std::ptr::null(), count, flags) }
}

pub unsafe fn cuStreamUpdateCaptureDependencies_v2(
    stream: Arc<Stream>,
    nodes: *mut CUgraphNode,
    data: *const CUgraphEdgeData,
    count: usize,
    flags: u32,
) -> Result {
    valid(flags <= CU_STREAM_SET_CAPTURE_DEPENDENCIES)?;
    let mut frontier = stream.frontier.lock();
    let frontier = frontier.as_mut().ok_or(IllegalState)?;
    // The array may be the one that we lent.
    let nodes = unsafe { nodes_of(&frontier.capture.graph, nodes, data, count) }?.to_vec();
    if flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES {
        frontier.nodes.clear();
    }
    frontier.extend(&nodes);
    Ok(())
}
