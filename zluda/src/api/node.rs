//! The parameters of graph nodes. Each kind's structure converts to and from [`Work`], and the calls follow from that.

use super::graph::check_edge_data;
use super::launch::{prepare, shape_of};
use super::location::{location, require_device};
use super::pool::free_in_graph;
use crate::abi::slice;
use crate::code::Function;
use crate::graph::{Condition, Conditional, Executable, Graph, GraphAllocation, Node, NodeState};
use crate::prelude::*;
use crate::work::{Event, Fill, Given, Shape, Work};

/// A structure with the named fields of another, the given ones, and zero elsewhere.
macro_rules! restate {
    ($from:expr => $type:ident { $($shared:ident)* $(, $field:ident: $value:expr)* }) => {{
        let from = $from;
        #[allow(clippy::needless_update)]
        $type { $($shared: from.$shared,)* $($field: $value,)* ..Default::default() }
    }};
}

macro_rules! kernel_as {
    ($from:expr => $type:ident { $($more:ident)* }) => {
        restate!($from => $type {
            func gridDimX gridDimY gridDimZ blockDimX blockDimY blockDimZ sharedMemBytes kernelParams extra $($more)*
        })
    };
}

unsafe fn kernel(given: &CUDA_KERNEL_NODE_PARAMS) -> Result<Work> {
    let handle = if given.func.0 != 0 { given.func } else { CUfunction(given.kern.0) };
    let function = Function::resolve(handle, || current::or_given(given.ctx))?;
    unsafe { prepare(function, shape_of!(given), given.kernelParams, given.extra) }.map(Work::Launch)
}

unsafe fn old_kernel(given: &CUDA_KERNEL_NODE_PARAMS_v1) -> Result<Work> {
    unsafe { kernel(&kernel_as!(given => CUDA_KERNEL_NODE_PARAMS {})) }
}

fn fill(given: &CUDA_MEMSET_NODE_PARAMS) -> Result<Work> {
    Fill::new(given).map(Work::Fill)
}

fn host(given: &CUDA_HOST_NODE_PARAMS) -> Result<Work> {
    Work::host(given.fn_, given.userData)
}

unsafe fn memory_operations(given: &CUDA_BATCH_MEM_OP_NODE_PARAMS) -> Result<Work> {
    Work::memory_operations(unsafe { slice(given.paramArray, given.count as usize) }?)
}

fn allocation(properties: &CUmemPoolProps, size: usize, address: &mut u64) -> Result<Work> {
    valid(properties.allocType == CU_MEM_ALLOCATION_TYPE_PINNED)?;
    let allocation = GraphAllocation::new(require_device(&properties.location)?, size)?;
    *address = allocation.block().address();
    Ok(Work::Allocate(allocation))
}

pub fn cuGraphConditionalHandleCreate(
    out: &mut u64,
    graph: Arc<Graph>,
    context: Arc<Context>,
    default: u32,
    flags: u32,
) -> Result {
    valid(flags <= CU_GRAPH_COND_ASSIGN_DEFAULT)?;
    let condition = Condition::new(context, (flags != 0).then_some(default))?;
    *out = graph.conditions.lock().push_mut(condition).handle();
    Ok(())
}

fn add_conditional(
    graph: &Graph,
    after: &[CUgraphNode],
    given: &mut CUDA_CONDITIONAL_NODE_PARAMS,
) -> Result<CUgraphNode> {
    let condition = graph.condition(given.handle)?;
    valid(condition.context.handle == given.ctx)?;
    let conditional = Conditional::new(condition.clone(), given.type_, given.size)?;
    given.phGraph_out = conditional.handles.as_ptr().cast_mut();
    graph.add(Work::Conditional(conditional), after).inspect_err(|_| condition.has_node.store(false, Relaxed))
}

/// A child graph is the application's own, so a node that keeps the work has to copy it.
unsafe fn any_kind(given: &mut CUgraphNodeParams) -> Result<Work> {
    let it = &mut given.anonymous_1;
    unsafe {
        match given.type_ {
            CU_GRAPH_NODE_TYPE_KERNEL => kernel(&kernel_as!(it.kernel => CUDA_KERNEL_NODE_PARAMS { kern ctx })),
            CU_GRAPH_NODE_TYPE_MEMCPY => Work::copy(&it.memcpy.copyParams),
            CU_GRAPH_NODE_TYPE_MEMSET => {
                fill(&restate!(it.memset => CUDA_MEMSET_NODE_PARAMS { dst pitch value elementSize width height }))
            }
            CU_GRAPH_NODE_TYPE_HOST => Work::host(it.host.fn_, it.host.userData),
            CU_GRAPH_NODE_TYPE_GRAPH => Graph::find(it.graph.graph).map(Work::Graph),
            CU_GRAPH_NODE_TYPE_EMPTY => Ok(Work::Empty),
            CU_GRAPH_NODE_TYPE_WAIT_EVENT => Event::find(it.eventWait.event).map(Work::Wait),
            CU_GRAPH_NODE_TYPE_EVENT_RECORD => Event::find(it.eventRecord.event).map(Work::Record),
            CU_GRAPH_NODE_TYPE_MEM_ALLOC => allocation(&it.alloc.poolProps, it.alloc.bytesize, &mut it.alloc.dptr),
            CU_GRAPH_NODE_TYPE_MEM_FREE => free_in_graph(it.free.dptr),
            CU_GRAPH_NODE_TYPE_BATCH_MEM_OP => {
                Work::memory_operations(slice(it.memOp.paramArray, it.memOp.count as usize)?)
            }
            other => Err(if other.name().is_some() { NotSupported } else { InvalidValue }),
        }
    }
}

/// What the result points to is the node's, and lasts until the node changes.
fn describe(state: &mut NodeState) -> CUgraphNodeParams {
    describe_work(&mut state.work, &mut state.parameter_addresses)
}

pub(super) fn describe_work(work: &mut Work, parameter_addresses: &mut Vec<usize>) -> CUgraphNodeParams {
    let mut out = CUgraphNodeParams { type_: work.kind(), ..Default::default() };
    let it = &mut out.anonymous_1;
    match work {
        Work::Launch(launch) => {
            let (start, Shape { grid, block, dynamic_shared_bytes, .. }) =
                (launch.parameters.as_mut_ptr() as usize, launch.shape);
            parameter_addresses.clear();
            parameter_addresses
                .extend(launch.function.kernel.signature().parameters.iter().map(|each| start + each.offset as usize));
            let mut kernel = CUDA_KERNEL_NODE_PARAMS_v3 { func: launch.function.handle, ..Default::default() };
            [kernel.gridDimX, kernel.gridDimY, kernel.gridDimZ] = grid;
            [kernel.blockDimX, kernel.blockDimY, kernel.blockDimZ] = block;
            (kernel.sharedMemBytes, kernel.ctx) = (dynamic_shared_bytes, launch.function.context.handle);
            // The runtime finds the host's function by this.
            kernel.kern = launch.function.library_kernel().unwrap_or_default();
            kernel.kernelParams = parameter_addresses.as_mut_ptr().cast();
            it.kernel = kernel;
        }
        Work::Copy(_, Given(copy)) => it.memcpy = CUDA_MEMCPY_NODE_PARAMS { copyParams: *copy, ..Default::default() },
        Work::Fill(fill) => {
            it.memset = restate!(&*fill => CUDA_MEMSET_NODE_PARAMS_v2 {
                value width height, dst: fill.to.at.address, pitch: fill.to.at.row_pitch, elementSize: fill.element_bytes as u32
            });
        }
        Work::Host(host) => {
            it.host =
                CUDA_HOST_NODE_PARAMS_v2 { fn_: Some(host.function), userData: host.data as _, ..Default::default() }
        }
        Work::Record(event) => it.eventRecord.event = event.handle,
        Work::Wait(event) => it.eventWait.event = event.handle,
        Work::MemoryOperations(_, given) => {
            (it.memOp.paramArray, it.memOp.count) = (given.as_mut_ptr(), given.len() as u32)
        }
        Work::Empty => {}
        Work::Graph(child) => it.graph.graph = child.handle,
        Work::Conditional(Conditional { condition, kind, handles, .. }) => {
            it.conditional = CUDA_CONDITIONAL_NODE_PARAMS {
                handle: condition.handle(),
                type_: *kind,
                size: handles.len() as u32,
                phGraph_out: handles.as_ptr().cast_mut(),
                ctx: condition.context.handle,
            }
        }
        Work::Allocate(allocation) => {
            (it.alloc.dptr, it.alloc.bytesize) = (allocation.block().address(), allocation.block().size());
            it.alloc.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
            it.alloc.poolProps.location = location(allocation.device().ordinal);
        }
        Work::Free(allocation) => it.free.dptr = allocation.address,
    }
    out
}

fn owned(work: Work) -> Result<Work> {
    if let Work::Graph(graph) = &work { graph.child() } else { Ok(work) }
}

unsafe fn add(out: &mut CUgraphNode, graph: &Graph, after: *const CUgraphNode, count: usize, work: Work) -> Result {
    let after = unsafe { slice(after, count) }?;
    graph.add(owned(work)?, after).map(|node| *out = node)
}

/// Defines the calls that add a node of one kind, change it, and change it in an executable graph. Some of them also
/// take a context, which says nothing that the addresses do not.
macro_rules! builders {
    ($($add:ident, $set:ident, $set_executable:ident($type:ty $(, $context:ty)?) => $work:expr;)*) => {$(
        pub unsafe fn $add(
            out: &mut CUgraphNode,
            graph: Arc<Graph>,
            after: *const CUgraphNode,
            count: usize,
            given: $type,
            $(_: $context)?
        ) -> Result {
            unsafe { add(out, &graph, after, count, $work(given)?) }
        }

        #[allow(unused_unsafe)]
        pub unsafe fn $set(node: Arc<Node>, given: $type) -> Result {
            node.set(owned(unsafe { $work(given) }?)?)
        }

        #[allow(unused_unsafe)]
        pub unsafe fn $set_executable(executable: Arc<Executable>, node: CUgraphNode, given: $type, $(_: $context)?) -> Result {
            executable.set(node, unsafe { $work(given) }?)
        }
    )*};
}

builders! {
    cuGraphAddKernelNode, cuGraphKernelNodeSetParams, cuGraphExecKernelNodeSetParams(&CUDA_KERNEL_NODE_PARAMS_v1)
        => old_kernel;
    cuGraphAddKernelNode_v2, cuGraphKernelNodeSetParams_v2, cuGraphExecKernelNodeSetParams_v2(&CUDA_KERNEL_NODE_PARAMS)
        => kernel;
    cuGraphAddMemcpyNode, cuGraphMemcpyNodeSetParams, cuGraphExecMemcpyNodeSetParams(&CUDA_MEMCPY3D, CUcontext)
        => Work::copy;
    cuGraphAddMemsetNode, cuGraphMemsetNodeSetParams,
        cuGraphExecMemsetNodeSetParams(&CUDA_MEMSET_NODE_PARAMS, CUcontext) => fill;
    cuGraphAddHostNode, cuGraphHostNodeSetParams, cuGraphExecHostNodeSetParams(&CUDA_HOST_NODE_PARAMS) => host;
    cuGraphAddEventRecordNode, cuGraphEventRecordNodeSetEvent, cuGraphExecEventRecordNodeSetEvent(CUevent)
        => |event| Event::find(event).map(Work::Record);
    cuGraphAddEventWaitNode, cuGraphEventWaitNodeSetEvent, cuGraphExecEventWaitNodeSetEvent(CUevent)
        => |event| Event::find(event).map(Work::Wait);
    cuGraphAddBatchMemOpNode, cuGraphBatchMemOpNodeSetParams,
        cuGraphExecBatchMemOpNodeSetParams(&CUDA_BATCH_MEM_OP_NODE_PARAMS) => memory_operations;
}

/// Defines the call that reads a node of one kind, from the member of the general structure that describes it.
macro_rules! readers {
    ($($get:ident($kind:ident) -> $type:ty = |$it:ident| $value:expr;)*) => {$(
        pub fn $get(node: Arc<Node>, out: &mut $type) -> Result {
            let CUgraphNodeParams { type_, anonymous_1: $it, .. } = describe(&mut node.state.lock());
            // SAFETY: the type says which member is in use.
            valid(type_ == $kind).map(|()| *out = unsafe { $value })
        }
    )*};
}

readers! {
    cuGraphKernelNodeGetParams(CU_GRAPH_NODE_TYPE_KERNEL) -> CUDA_KERNEL_NODE_PARAMS_v1
        = |it| kernel_as!(it.kernel => CUDA_KERNEL_NODE_PARAMS_v1 {});
    cuGraphKernelNodeGetParams_v2(CU_GRAPH_NODE_TYPE_KERNEL) -> CUDA_KERNEL_NODE_PARAMS
        = |it| kernel_as!(it.kernel => CUDA_KERNEL_NODE_PARAMS { kern ctx });
    cuGraphMemcpyNodeGetParams(CU_GRAPH_NODE_TYPE_MEMCPY) -> CUDA_MEMCPY3D = |it| it.memcpy.copyParams;
    cuGraphMemsetNodeGetParams(CU_GRAPH_NODE_TYPE_MEMSET) -> CUDA_MEMSET_NODE_PARAMS
        = |it| restate!(it.memset => CUDA_MEMSET_NODE_PARAMS { dst pitch value elementSize width height });
    cuGraphHostNodeGetParams(CU_GRAPH_NODE_TYPE_HOST) -> CUDA_HOST_NODE_PARAMS
        = |it| restate!(it.host => CUDA_HOST_NODE_PARAMS { fn_ userData });
    cuGraphChildGraphNodeGetGraph(CU_GRAPH_NODE_TYPE_GRAPH) -> CUgraph = |it| it.graph.graph;
    cuGraphEventRecordNodeGetEvent(CU_GRAPH_NODE_TYPE_EVENT_RECORD) -> CUevent = |it| it.eventRecord.event;
    cuGraphEventWaitNodeGetEvent(CU_GRAPH_NODE_TYPE_WAIT_EVENT) -> CUevent = |it| it.eventWait.event;
    cuGraphBatchMemOpNodeGetParams(CU_GRAPH_NODE_TYPE_BATCH_MEM_OP) -> CUDA_BATCH_MEM_OP_NODE_PARAMS
        = |it| restate!(it.memOp => CUDA_BATCH_MEM_OP_NODE_PARAMS { count paramArray });
    cuGraphMemAllocNodeGetParams(CU_GRAPH_NODE_TYPE_MEM_ALLOC) -> CUDA_MEM_ALLOC_NODE_PARAMS
        = |it| restate!(it.alloc => CUDA_MEM_ALLOC_NODE_PARAMS { poolProps bytesize dptr });
    cuGraphMemFreeNodeGetParams(CU_GRAPH_NODE_TYPE_MEM_FREE) -> CUdeviceptr = |it| it.free.dptr;
}

pub unsafe fn cuGraphAddEmptyNode(
    out: &mut CUgraphNode,
    graph: Arc<Graph>,
    after: *const CUgraphNode,
    count: usize,
) -> Result {
    unsafe { add(out, &graph, after, count, Work::Empty) }
}

pub unsafe fn cuGraphAddChildGraphNode(
    out: &mut CUgraphNode,
    graph: Arc<Graph>,
    after: *const CUgraphNode,
    count: usize,
    child: Arc<Graph>,
) -> Result {
    unsafe { add(out, &graph, after, count, Work::Graph(child)) }
}

pub fn cuGraphExecChildGraphNodeSetParams(executable: Arc<Executable>, node: CUgraphNode, child: Arc<Graph>) -> Result {
    executable.set(node, Work::Graph(child))
}

pub unsafe fn cuGraphAddMemAllocNode(
    out: &mut CUgraphNode,
    graph: Arc<Graph>,
    after: *const CUgraphNode,
    count: usize,
    given: &mut CUDA_MEM_ALLOC_NODE_PARAMS,
) -> Result {
    unsafe { add(out, &graph, after, count, allocation(&given.poolProps, given.bytesize, &mut given.dptr)?) }
}

pub unsafe fn cuGraphAddMemFreeNode(
    out: &mut CUgraphNode,
    graph: Arc<Graph>,
    after: *const CUgraphNode,
    count: usize,
    address: u64,
) -> Result {
    unsafe { add(out, &graph, after, count, free_in_graph(address)?) }
}

pub unsafe fn cuGraphAddNode(
    out: &mut CUgraphNode,
    graph: Arc<Graph>,
    after: *const CUgraphNode,
    count: usize,
    given: &mut CUgraphNodeParams,
) -> Result {
    if given.type_ == CU_GRAPH_NODE_TYPE_CONDITIONAL {
        let (after, given) = unsafe { (slice(after, count)?, &mut given.anonymous_1.conditional) };
        return add_conditional(&graph, after, given).map(|node| *out = node);
    }
    match unsafe { any_kind(given) }? {
        Work::Graph(child) if unsafe { given.anonymous_1.graph.ownership } == CU_GRAPH_CHILD_GRAPH_OWNERSHIP_MOVE => {
            graph.adopt(child, unsafe { slice(after, count) }?).map(|node| *out = node)
        }
        work => unsafe { add(out, &graph, after, count, work) },
    }
}

pub unsafe fn cuGraphAddNode_v2(
    out: &mut CUgraphNode,
    graph: Arc<Graph>,
    after: *const CUgraphNode,
    data: *const CUgraphEdgeData,
    count: usize,
    given: &mut CUgraphNodeParams,
) -> Result {
    unsafe { check_edge_data(data, count).and_then(|()| cuGraphAddNode(out, graph, after, count, given)) }
}
pub use cuGraphAddNode_v2 as cuGraphAddNode_v3;

/// The address of an allocation is fixed.
unsafe fn replacement(given: &mut CUgraphNodeParams) -> Result<Work> {
    ensure(!matches!(given.type_, CU_GRAPH_NODE_TYPE_MEM_ALLOC | CU_GRAPH_NODE_TYPE_MEM_FREE), NotSupported)?;
    unsafe { any_kind(given) }
}

pub unsafe fn cuGraphNodeSetParams(node: Arc<Node>, given: &mut CUgraphNodeParams) -> Result {
    node.set(owned(unsafe { replacement(given) }?)?)
}
pub use cuGraphNodeSetParams as cuGraphNodeSetParams_v2;

pub unsafe fn cuGraphExecNodeSetParams(
    executable: Arc<Executable>,
    node: CUgraphNode,
    given: &mut CUgraphNodeParams,
) -> Result {
    executable.set(node, unsafe { replacement(given) }?)
}

pub fn cuGraphNodeGetParams(node: Arc<Node>, out: &mut CUgraphNodeParams) -> Result {
    *out = describe(&mut node.state.lock());
    Ok(())
}

pub fn cuGraphKernelNodeGetAttribute(
    node: Arc<Node>,
    id: CUkernelNodeAttrID,
    out: &mut CUkernelNodeAttrValue,
) -> Result {
    let NodeState { work: Work::Launch(launch), attributes, .. } = &*node.state.lock() else {
        return Err(InvalidValue);
    };
    valid(id < CU_LAUNCH_ATTRIBUTE_MAX)?;
    *out = attributes.get(&id).copied().unwrap_or_default().0;
    if id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE {
        out.cooperative = launch.shape.cooperative.into();
    }
    Ok(())
}

pub fn cuGraphKernelNodeSetAttribute(node: Arc<Node>, id: CUkernelNodeAttrID, value: &CUkernelNodeAttrValue) -> Result {
    let NodeState { work: Work::Launch(launch), attributes, .. } = &mut *node.state.lock() else {
        return Err(InvalidValue);
    };
    super::launch::apply_attribute(&mut launch.shape, id, value)?;
    attributes.insert(id, Given(*value));
    Ok(())
}

pub fn cuGraphKernelNodeCopyAttributes(to: Arc<Node>, from: Arc<Node>) -> Result {
    let (from, to) = (from.state.lock().clone(), &mut *to.state.lock());
    valid([&from.work, &to.work].iter().all(|work| matches!(work, Work::Launch(_))))?;
    to.work.inherit(&from.work);
    to.attributes = from.attributes;
    Ok(())
}
