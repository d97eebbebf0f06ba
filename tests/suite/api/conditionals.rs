//! Conditional nodes of graphs.

use super::graphs::{digit_node, instantiate, replay};
use super::streams::digits;
use super::*;

/// Sets the condition to whether the word is still under the limit.
const BELOW: &str = ".extern .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value);
.entry below(.param .u64 word, .param .u32 limit, .param .u64 condition) {
    .reg .b64 %p, %c; .reg .b32 %v, %limit; .reg .pred %less;
    ld.param.u64 %p, [word]; ld.param.u32 %limit, [limit]; ld.param.u64 %c, [condition];
    ld.u32 %v, [%p]; setp.lt.u32 %less, %v, %limit; selp.u32 %v, 1, 0, %less;
    { .param .b64 a; .param .b32 b; st.param.b64 [a], %c; st.param.b32 [b], %v; call.uni cudaGraphSetConditional, (a, b); }
}";

fn condition(graph: CUgraph, default: u32) -> u64 {
    get!(cuGraphConditionalHandleCreate(_, graph, tests::context().handle, default, CU_GRAPH_COND_ASSIGN_DEFAULT))
}

fn description(handle: u64, type_: CUgraphConditionalNodeType, size: usize) -> CUgraphNodeParams {
    let mut node = CUgraphNodeParams { type_: CU_GRAPH_NODE_TYPE_CONDITIONAL, ..Default::default() };
    let (size, ctx) = (size as u32, tests::context().handle);
    node.anonymous_1.conditional = CUDA_CONDITIONAL_NODE_PARAMS { handle, type_, size, phGraph_out: null_mut(), ctx };
    node
}

/// The new node and its bodies.
fn conditional<const N: usize>(
    graph: CUgraph,
    after: &[CUgraphNode],
    handle: u64,
    kind: CUgraphConditionalNodeType,
) -> (CUgraphNode, [CUgraph; N]) {
    let mut given = description(handle, kind, N);
    let node = get!(cuGraphAddNode(_, graph, after.as_ptr(), after.len(), &mut given));
    // SAFETY: the driver has lent an array of that many.
    (node, unsafe { given.anonymous_1.conditional.phGraph_out.cast::<[CUgraph; N]>().read() })
}

fn append(graph: CUgraph, after: &[CUgraphNode], (digit, address): (CUfunction, u64), value: u32) -> CUgraphNode {
    get!(cuGraphAddKernelNode_v2(_, graph, after.as_ptr(), after.len(), &digit_node(digit, address, value)))
}

fn set_below(graph: CUgraph, after: CUgraphNode, address: u64, limit: u32, handle: u64) -> CUgraphNode {
    let below = function(load(&format!("{}{BELOW}", HEADER.replace("7.0", "8.3"))), "below");
    let mut node = digit_node(below, 0, 0);
    let arguments: [&dyn Argument; 3] = [&address, &limit, &handle];
    let mut arguments = addresses(&arguments);
    node.kernelParams = arguments.as_mut_ptr();
    get!(cuGraphAddKernelNode_v2(_, graph, &after, 1, &node))
}

#[test]
fn the_condition_picks_a_body() {
    fresh(|| {
        let digits = digits();
        let run = |kind, value| {
            let graph = get!(cuGraphCreate(_, 0));
            let (node, [first, second]) = conditional(graph, &[], condition(graph, value), kind);
            [(first, &[][..], 1), (second, &[], 2), (graph, &[node], 9)]
                .into_iter()
                .for_each(|(graph, after, value)| _ = append(graph, after, digits, value));
            replay(instantiate(graph), digits.1)
        };
        expect!([0, 1, 7].map(|value| run(CU_GRAPH_COND_TYPE_IF, value)), [29, 19, 19]);
        expect!([0, 1, 7].map(|value| run(CU_GRAPH_COND_TYPE_SWITCH, value)), [19, 29, 9]);
    });
}

#[test]
fn kernels_end_a_loop_and_choose_within_it() {
    fresh(|| {
        let (digits @ (_, address), graph, stream) = (digits(), get!(cuGraphCreate(_, 0)), new_stream());
        let again = condition(graph, 1);
        let (looped, [body]) = conditional(graph, &[], again, CU_GRAPH_COND_TYPE_WHILE);
        let (early, first) = (condition(body, 0), append(body, &[], digits, 1));
        let asked = set_below(body, first, address, 200, early);
        let (chosen, [then]) = conditional(body, &[asked], early, CU_GRAPH_COND_TYPE_IF);
        let two = append(then, &[], digits, 2);
        set_below(body, chosen, address, 100_000, again);
        append(graph, &[looped], digits, 9);
        let executable = instantiate(graph);
        expect!([0; 2].map(|_| replay(executable, address)), [1_212_119; 2]);

        ok!(cuMemsetD32Async(address, 0, 1, stream));
        let gate = Gate::on(stream);
        ok!(cuGraphLaunch(executable, stream));
        ok!(cuGraphExecKernelNodeSetParams_v2(executable, two, &digit_node(digits.0, address, 3)));
        gate.open();
        expect!((word(address), replay(executable, address)), (1_212_119, 1_313_119));
    });
}

#[test]
fn defaults_are_set_once_in_a_launch() {
    fresh(|| {
        let (digits @ (_, address), graph) = (digits(), get!(cuGraphCreate(_, 0)));
        let again = condition(graph, 1);
        let (_, [body]) = conditional(graph, &[], again, CU_GRAPH_COND_TYPE_WHILE);
        let inner = condition(body, 1);
        let (chosen, [then]) = conditional(body, &[], inner, CU_GRAPH_COND_TYPE_IF);
        set_below(then, append(then, &[], digits, 2), address, 0, inner);
        set_below(body, append(body, &[chosen], digits, 1), address, 1000, again);
        let executable = instantiate(graph);
        expect!([0; 2].map(|_| replay(executable, address)), [2111; 2]);
    });
}

#[test]
fn conditional_nodes_are_checked() {
    fresh(|| {
        let (graph, other, invalid) = (get!(cuGraphCreate(_, 0)), get!(cuGraphCreate(_, 0)), CUDA_ERROR_INVALID_VALUE);
        let handle = condition(graph, 1);
        let add =
            |graph, kind, size| call!(cuGraphAddNode(unused(), graph, null(), 0, &mut description(handle, kind, size)));
        let mut outcome = CUDA_GRAPH_INSTANTIATE_PARAMS::default();
        statuses!(cuGraphInstantiateWithParams(unused(), graph, &mut outcome) => invalid);
        expect!(outcome.result_out, CUDA_GRAPH_INSTANTIATE_CONDITIONAL_HANDLE_UNUSED);
        expect!(add(graph, CU_GRAPH_COND_TYPE_WHILE, 2), invalid);
        expect!(add(graph, CU_GRAPH_COND_TYPE_IF, 0), invalid);
        expect!(add(other, CU_GRAPH_COND_TYPE_IF, 1), invalid);
        let (node, [body]) = conditional(graph, &[], handle, CU_GRAPH_COND_TYPE_IF);
        expect!(add(graph, CU_GRAPH_COND_TYPE_IF, 1), invalid);
        expect!(get!(cuGraphNodeGetType(node; _)), CU_GRAPH_NODE_TYPE_CONDITIONAL);
        statuses! {
            cuGraphConditionalHandleCreate(unused(), graph, tests::context().handle, 0, 2) => invalid,
            cuGraphClone(unused(), graph) => CUDA_ERROR_NOT_SUPPORTED,
            cuGraphAddChildGraphNode(unused(), other, null(), 0, graph) => CUDA_ERROR_NOT_SUPPORTED,
        }
        let (fn_, data) = callback(|| ());
        statuses! {
            cuGraphAddHostNode(unused(), body, null(), 0, &CUDA_HOST_NODE_PARAMS { fn_, userData: data }) => CUDA_SUCCESS,
            cuGraphInstantiateWithFlags(unused(), graph, 0) => invalid,
        }
    });
}
