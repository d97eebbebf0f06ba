//! The structure of graphs, and their user objects.

use crate::abi::{slice, slice_mut};
use crate::graph::{Graph, Node, UserObject};
use crate::prelude::*;
use crate::work::{HostFunction, Work};
use std::ffi::CStr;
use std::fmt::Write;
use std::ptr::{null, null_mut};

pub fn cuGraphCreate(out: &mut CUgraph, flags: u32) -> Result {
    valid(flags == 0).map(|()| *out = Graph::create().handle)
}

pub fn cuGraphDestroy(graph: Arc<Graph>) -> Result {
    valid(!graph.is_child.load(Relaxed)).map(|()| graph.destroy())
}

pub fn cuGraphClone(out: &mut CUgraph, graph: Arc<Graph>) -> Result {
    graph.duplicate(0).map(|copy| *out = copy.handle)
}

pub fn cuGraphNodeFindInClone(out: &mut CUgraphNode, original: Arc<Node>, clone: Arc<Graph>) -> Result {
    clone
        .nodes
        .lock()
        .iter()
        .find(|node| node.original == original.handle)
        .map(|node| *out = node.handle)
        .ok_or(InvalidValue)
}

pub fn cuGraphDestroyNode(node: Arc<Node>) -> Result {
    ensure(!matches!(node.state.lock().work, Work::Allocate(_) | Work::Free(_)), NotSupported)?;
    Graph::find(node.graph).map(|graph| graph.remove(&node))
}

pub fn cuGraphNodeGetType(node: Arc<Node>, kind: &mut CUgraphNodeType) -> Result {
    *kind = node.state.lock().work.kind();
    Ok(())
}

pub fn cuGraphNodeGetContainingGraph(node: Arc<Node>, graph: &mut CUgraph) -> Result {
    *graph = node.graph;
    Ok(())
}

pub fn cuGraphGetId(graph: Arc<Graph>, id: &mut u32) -> Result {
    *id = graph.handle.0 as u32;
    Ok(())
}

pub fn cuGraphNodeGetLocalId(node: Arc<Node>, id: &mut u32) -> Result {
    *id = node.local_id;
    Ok(())
}

pub fn cuGraphNodeGetToolsId(node: Arc<Node>, id: &mut u64) -> Result {
    *id = (node.graph.0 as u64) << 32 | u64::from(node.local_id);
    Ok(())
}

/// With no array, gives the count. Else fills the `*count` places, the last with nulls, and says how many are real.
unsafe fn give_list<T: Default>(out: *mut T, count: &mut usize, items: impl Iterator<Item = T>) -> Result {
    let items: Vec<T> = items.collect();
    let (total, mut items) = (items.len(), items.into_iter());
    if out.is_null() {
        *count = total;
        return Ok(());
    }
    unsafe { slice_mut(out, *count) }?.fill_with(|| items.next().unwrap_or_default());
    *count = total.min(*count);
    Ok(())
}

/// Our edges are all plain.
unsafe fn give_edge_data(out: *mut CUgraphEdgeData, count: usize) -> Result {
    unsafe { slice_mut(out, if out.is_null() { 0 } else { count }) }.map(|out| out.fill(CUgraphEdgeData::default()))
}

/// Other kinds of edge let a kernel start early, which it need not.
pub(super) unsafe fn check_edge_data(data: *const CUgraphEdgeData, count: usize) -> Result {
    let data = unsafe { slice(data, if data.is_null() { 0 } else { count }) }?;
    valid(data.iter().all(|edge| edge.reserved == [0; 5] && edge.to_port == 0 && edge.type_ <= 1))
}

pub unsafe fn cuGraphGetNodes(graph: Arc<Graph>, out: *mut CUgraphNode, count: &mut usize) -> Result {
    unsafe { give_list(out, count, graph.nodes.lock().iter().map(|node| node.handle)) }
}

pub unsafe fn cuGraphGetRootNodes(graph: Arc<Graph>, out: *mut CUgraphNode, count: &mut usize) -> Result {
    let nodes = graph.nodes.lock();
    unsafe {
        give_list(
            out,
            count,
            nodes.iter().filter(|node| node.state.lock().dependencies.is_empty()).map(|node| node.handle),
        )
    }
}

pub unsafe fn cuGraphGetEdges(
    graph: Arc<Graph>,
    from: *mut CUgraphNode,
    to: *mut CUgraphNode,
    count: &mut usize,
) -> Result {
    unsafe { cuGraphGetEdges_v2(graph, from, to, null_mut(), count) }
}

pub unsafe fn cuGraphGetEdges_v2(
    graph: Arc<Graph>,
    from: *mut CUgraphNode,
    to: *mut CUgraphNode,
    data: *mut CUgraphEdgeData,
    count: &mut usize,
) -> Result {
    let edges = graph.edges();
    valid(from.is_null() == to.is_null())?;
    unsafe {
        give_edge_data(data, *count)?;
        give_list(from, &mut count.clone(), edges.iter().map(|edge| edge.0))?;
        give_list(to, count, edges.iter().map(|edge| edge.1))
    }
}

pub unsafe fn cuGraphNodeGetDependencies(node: Arc<Node>, out: *mut CUgraphNode, count: &mut usize) -> Result {
    unsafe { give_list(out, count, node.state.lock().dependencies.iter().copied()) }
}

pub unsafe fn cuGraphNodeGetDependencies_v2(
    node: Arc<Node>,
    out: *mut CUgraphNode,
    data: *mut CUgraphEdgeData,
    count: &mut usize,
) -> Result {
    unsafe { give_edge_data(data, *count).and_then(|()| cuGraphNodeGetDependencies(node, out, count)) }
}

pub unsafe fn cuGraphNodeGetDependentNodes(node: Arc<Node>, out: *mut CUgraphNode, count: &mut usize) -> Result {
    let edges = Graph::find(node.graph)?.edges();
    unsafe { give_list(out, count, edges.into_iter().filter(|edge| edge.0 == node.handle).map(|edge| edge.1)) }
}

pub unsafe fn cuGraphNodeGetDependentNodes_v2(
    node: Arc<Node>,
    out: *mut CUgraphNode,
    data: *mut CUgraphEdgeData,
    count: &mut usize,
) -> Result {
    unsafe { give_edge_data(data, *count).and_then(|()| cuGraphNodeGetDependentNodes(node, out, count)) }
}

/// Adds or removes edges: all of them, or none.
unsafe fn set_edges(
    graph: &Graph,
    from: *const CUgraphNode,
    to: *const CUgraphNode,
    count: usize,
    present: bool,
) -> Result {
    let checked = |(&from, &to): (&CUgraphNode, &CUgraphNode)| {
        let to = graph.node(from).and(graph.node(to))?;
        let exists = to.state.lock().dependencies.contains(&from);
        valid(from != to.handle && exists != present).map(|()| (from, to))
    };
    for (from, to) in
        unsafe { slice(from, count)?.iter().zip(slice(to, count)?) }.map(checked).collect::<Result<Vec<_>>>()?
    {
        let dependencies = &mut to.state.lock().dependencies;
        dependencies.retain(|&other| other != from);
        dependencies.extend(present.then_some(from));
    }
    Ok(())
}

macro_rules! edge_changes {
    ($($plain:ident, $with_data:ident => $present:literal;)*) => {$(
        pub unsafe fn $plain(graph: Arc<Graph>, from: *const CUgraphNode, to: *const CUgraphNode, count: usize) -> Result {
            unsafe { $with_data(graph, from, to, null(), count) }
        }

        pub unsafe fn $with_data(
            graph: Arc<Graph>,
            from: *const CUgraphNode,
            to: *const CUgraphNode,
            data: *const CUgraphEdgeData,
            count: usize,
        ) -> Result {
            unsafe { check_edge_data(data, count).and_then(|()| set_edges(&graph, from, to, count, $present)) }
        }
    )*};
}

edge_changes! {
    cuGraphAddDependencies, cuGraphAddDependencies_v2 => true;
    cuGraphRemoveDependencies, cuGraphRemoveDependencies_v2 => false;
}

pub fn cuGraphDebugDotPrint(graph: Arc<Graph>, path: &CStr, _detail: u32) -> Result {
    let mut dot = String::from("digraph {\n");
    for node in graph.nodes.lock().iter() {
        let label = match &node.state.lock().work {
            Work::Launch(launch) => launch.function.kernel.signature().name.clone(),
            other => other.kind().name().unwrap_or_default().replace("CU_GRAPH_NODE_TYPE_", ""),
        };
        let _ = writeln!(dot, "    {} [label={label:?}];", node.handle.0);
    }
    dot.extend(graph.edges().iter().map(|(from, to)| format!("    {} -> {};\n", from.0, to.0)));
    std::fs::write(crate::os::path(path), dot + "}\n").map_err(|_| OperatingSystem)
}

pub fn cuUserObjectCreate(
    out: &mut CUuserObject,
    data: *mut c_void,
    destroy: CUhostFn,
    count: u32,
    flags: u32,
) -> Result {
    valid(flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)?;
    UserObject::create(HostFunction::new(destroy, data)?, count).map(|object| *out = object.handle)
}

pub fn cuUserObjectRetain(object: Arc<UserObject>, count: u32) -> Result {
    object.references.lock().retain(&object, count)
}

pub fn cuUserObjectRelease(object: Arc<UserObject>, count: u32) -> Result {
    object.references.lock().release(&object, count)
}

pub fn cuGraphRetainUserObject(graph: Arc<Graph>, object: Arc<UserObject>, count: u32, flags: u32) -> Result {
    valid(flags <= CU_GRAPH_USER_OBJECT_MOVE)?;
    graph.user_objects.lock().retain(&object, count)?;
    if flags == CU_GRAPH_USER_OBJECT_MOVE { cuUserObjectRelease(object, count) } else { Ok(()) }
}

pub fn cuGraphReleaseUserObject(graph: Arc<Graph>, object: Arc<UserObject>, count: u32) -> Result {
    graph.user_objects.lock().release(&object, count)
}
