//! Graphs that are built node by node.

use super::streams::digits;
use super::*;

/// Nodes, roots and edges.
pub fn counts(graph: CUgraph) -> [usize; 3] {
    [
        get!(cuGraphGetNodes(graph, null_mut(); _)),
        get!(cuGraphGetRootNodes(graph, null_mut(); _)),
        get!(cuGraphGetEdges(graph, null_mut(), null_mut(); _)),
    ]
}

pub fn instantiate(graph: CUgraph) -> CUgraphExec {
    get!(cuGraphInstantiateWithFlags(_, graph, 0))
}

pub fn digit_node(func: CUfunction, address: u64, value: u32) -> CUDA_KERNEL_NODE_PARAMS {
    let arguments = vec![pointer(Box::leak(Box::new(address))), pointer(Box::leak(Box::new(value)))];
    let mut node = CUDA_KERNEL_NODE_PARAMS { func, kernelParams: arguments.leak().as_mut_ptr(), ..Default::default() };
    [node.gridDimX, node.gridDimY, node.gridDimZ, node.blockDimX, node.blockDimY, node.blockDimZ] = [1; 6];
    node
}

/// A graph that appends these digits, and its nodes.
fn chain<const N: usize>((digit, address): (CUfunction, u64), values: [u32; N]) -> (CUgraph, [CUgraphNode; N]) {
    let (graph, mut last) = (get!(cuGraphCreate(_, 0)), Vec::new());
    let nodes = values.map(|value| {
        last = vec![get!(cuGraphAddKernelNode_v2(
            _,
            graph,
            last.as_ptr(),
            last.len(),
            &digit_node(digit, address, value)
        ))];
        last[0]
    });
    (graph, nodes)
}

/// The digits that one launch appends.
pub fn replay(executable: CUgraphExec, address: u64) -> u32 {
    ok!(cuMemsetD32_v2(address, 0, 1), cuGraphLaunch(executable, DEFAULT));
    word(address)
}

#[test]
fn edges_decide_the_order() {
    fresh(|| {
        let (graph, [a, b, c], address) = {
            let digits = digits();
            let (graph, nodes) = chain(digits, [1, 2, 3]);
            (graph, nodes, digits.1)
        };
        statuses! {
            cuGraphAddDependencies(graph, &a, &b, 1) => CUDA_ERROR_INVALID_VALUE,
            cuGraphAddDependencies(graph, &a, &a, 1) => CUDA_ERROR_INVALID_VALUE,
            cuGraphRemoveDependencies(graph, &a, &c, 1) => CUDA_ERROR_INVALID_VALUE,
            cuGraphAddEmptyNode(unused(), get!(cuGraphCreate(_, 0)), &a, 1) => CUDA_ERROR_INVALID_VALUE,
            cuGraphAddDependencies(graph, &c, &a, 1) => CUDA_SUCCESS,
            cuGraphInstantiateWithFlags(unused(), graph, 0) => CUDA_ERROR_INVALID_VALUE,
            cuGraphRemoveDependencies(graph, &b, &c, 1) => CUDA_SUCCESS,
        }
        expect!(replay(instantiate(graph), address), 312);
        let (mut found, mut count) = ([a; 3], 3);
        ok!(cuGraphNodeGetDependentNodes(a, found.as_mut_ptr(), &mut count));
        expect!((found, count), ([b, CUgraphNode(0), CUgraphNode(0)], 1));

        let clone = get!(cuGraphClone(_, graph));
        ok!(cuGraphDestroyNode(get!(cuGraphNodeFindInClone(_, c, clone))));
        expect!((counts(graph), counts(clone), replay(instantiate(clone), address)), ([3, 1, 2], [2, 1, 1], 12));
    });
}

#[test]
fn every_kind_of_node_runs() {
    fresh(|| {
        static CALLS: AtomicU32 = AtomicU32::new(0);
        let (digits @ (_, address), context, event, mut result) =
            (digits(), tests::context().handle, new_event(), 0_u32);
        let (graph, child) = (get!(cuGraphCreate(_, 0)), chain(digits, [2, 3]).0);
        let fill = CUDA_MEMSET_NODE_PARAMS { dst: address, pitch: 4, value: 1, elementSize: 4, width: 1, height: 1 };
        let mut copy = CUDA_MEMCPY3D {
            WidthInBytes: 4,
            Height: 1,
            Depth: 1,
            srcDevice: address,
            dstHost: pointer(&mut result),
            ..Default::default()
        };
        (copy.srcMemoryType, copy.dstMemoryType) = (CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST);
        let (fn_, data) = callback(|| _ = CALLS.fetch_add(1, SeqCst));

        let filled = get!(cuGraphAddMemsetNode(_, graph, null(), 0, &fill, context));
        let nested = get!(cuGraphAddChildGraphNode(_, graph, &filled, 1, child));
        let mut empty = CUgraphNodeParams { type_: CU_GRAPH_NODE_TYPE_EMPTY, ..Default::default() };
        let joined = get!(cuGraphAddNode(_, graph, &nested, 1, &mut empty));
        let copied = get!(cuGraphAddMemcpyNode(_, graph, &joined, 1, &copy, context));
        let called = get!(cuGraphAddHostNode(_, graph, &copied, 1, &CUDA_HOST_NODE_PARAMS { fn_, userData: data }));
        let recorded = get!(cuGraphAddEventRecordNode(_, graph, &called, 1, event));
        ok!(cuGraphDestroy(child), cuGraphLaunch(instantiate(graph), new_stream()), cuEventSynchronize(event));
        expect!((std::hint::black_box(&mut result), CALLS.load(SeqCst)), (&mut 123, 1));

        let kinds = [filled, nested, joined, copied, called, recorded].map(|node| get!(cuGraphNodeGetType(node; _)));
        expect!(kinds, [2, 4, 5, 1, 3, 7].map(CUgraphNodeType));
        let (fill, copy): (CUDA_MEMSET_NODE_PARAMS, CUDA_MEMCPY3D) =
            (get!(cuGraphMemsetNodeGetParams(filled; _)), get!(cuGraphMemcpyNodeGetParams(copied; _)));
        expect!((fill.dst, fill.value, copy.srcDevice), (address, 1, address));
        expect!(counts(get!(cuGraphChildGraphNodeGetGraph(nested; _))), [2, 1, 1]);
        statuses!(cuGraphMemsetNodeGetParams(copied, unused()) => CUDA_ERROR_INVALID_VALUE);

        let file = tempfile::NamedTempFile::new().unwrap();
        ok!(cuGraphDebugDotPrint(graph, text(file.path().to_str().unwrap()).as_ptr(), 0));
        expect!(std::fs::read_to_string(file).unwrap().matches("->").count() >= 5, true);
    });
}

#[test]
fn an_executable_changes_only_when_updated() {
    fresh(|| {
        let digits @ (digit, address) = digits();
        let (graph, [first, second]) = chain(digits, [1, 2]);
        let executable = instantiate(graph);

        let node: CUDA_KERNEL_NODE_PARAMS = get!(cuGraphKernelNodeGetParams_v2(first; _));
        // SAFETY: the kernel has two parameters.
        let [word, value] = unsafe { node.kernelParams.cast::<[*mut c_void; 2]>().read() };
        expect!((node.func, host_word(value as u64).load(SeqCst)), (digit, 1));
        ok!(cuGraphKernelNodeSetParams_v2(
            first,
            &CUDA_KERNEL_NODE_PARAMS { kernelParams: [word, pointer(&mut 5)].as_mut_ptr(), ..node }
        ));
        expect!(replay(executable, address), 12);
        let update = |graph| {
            let mut info = CUgraphExecUpdateResultInfo::default();
            (call!(cuGraphExecUpdate_v2(executable, graph, &mut info)), info.result, replay(executable, address))
        };
        expect!(update(graph), (CUDA_SUCCESS, CU_GRAPH_EXEC_UPDATE_SUCCESS, 52));
        expect!(update(chain(digits, [3, 4]).0), (CUDA_SUCCESS, CU_GRAPH_EXEC_UPDATE_SUCCESS, 34));
        expect!(
            update(chain(digits, [1, 2, 3]).0),
            (CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED, 34)
        );

        ok!(cuGraphExecKernelNodeSetParams_v2(executable, second, &digit_node(digit, address, 9)));
        expect!(replay(executable, address), 39);
        ok!(cuGraphNodeSetEnabled(executable, first, 0));
        expect!((replay(executable, address), get!(cuGraphNodeGetEnabled(executable, first; _))), (9, 0));
    });
}

#[test]
fn a_user_object_lives_as_long_as_its_graphs() {
    fresh(|| {
        static DESTROYED: AtomicBool = AtomicBool::new(false);
        let ((graph, _), (destroy, data)) = (chain(digits(), [1]), callback(|| DESTROYED.store(true, SeqCst)));
        let object = get!(cuUserObjectCreate(_, data, destroy, 2, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
        ok!(cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE), cuUserObjectRelease(object, 1));
        let executable = instantiate(graph);
        ok!(cuGraphDestroy(graph), cuGraphLaunch(executable, DEFAULT), cuCtxSynchronize());
        thread::sleep(Duration::from_millis(50));
        expect!(DESTROYED.load(SeqCst), false);
        ok!(cuGraphExecDestroy(executable), cuCtxSynchronize());
        expect!(eventually(|| DESTROYED.load(SeqCst)), true);
    });
}
