//! Stream capture.

use super::graphs::{counts, instantiate};
use super::streams::digits;
use super::*;

fn begin(stream: CUstream) {
    ok!(cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
}

pub fn end(stream: CUstream) -> CUgraph {
    get!(cuStreamEndCapture(stream; _))
}

fn status(stream: CUstream) -> CUstreamCaptureStatus {
    get!(cuStreamIsCapturing(stream; _))
}

#[test]
fn captured_work_runs_only_when_replayed() {
    fresh(|| {
        let ((digit, address), stream) = (digits(), new_stream());
        begin(stream);
        [1, 2].into_iter().for_each(|value| apply(digit, stream, address, value));
        expect!(status(stream), CU_STREAM_CAPTURE_STATUS_ACTIVE);
        let graph = end(stream);
        expect!((word(address), counts(graph), status(stream)), (0, [2, 1, 1], CU_STREAM_CAPTURE_STATUS_NONE));
        let executable = instantiate(graph);
        ok!(cuGraphDestroy(graph), cuGraphLaunch(executable, stream), cuGraphLaunch(executable, new_stream()));
        ok!(cuGraphLaunch(executable, DEFAULT), cuGraphExecDestroy(executable));
        expect!(word(address), 121212);
    });
}

#[test]
fn events_fork_and_join() {
    fresh(|| {
        let ((digit, address), side, [main, branch], event) =
            (digits(), zeroed(4), [0; 2].map(|_| new_stream()), new_event());
        begin(main);
        ok!(cuMemsetD32Async(address, 1, 1, main), cuEventRecord(event, main), cuStreamWaitEvent(branch, event, 0));
        apply(digit, main, side, 7);
        apply(digit, branch, address, 2);
        expect!(status(branch), CU_STREAM_CAPTURE_STATUS_ACTIVE);
        ok!(cuEventRecord(event, branch), cuStreamWaitEvent(main, event, 0));
        let (mut graph, mut nodes, mut count) = (CUgraph(0), null(), 0);
        ok!(cuStreamGetCaptureInfo_v2(main, unused(), unused(), &mut graph, &mut nodes, &mut count));
        apply(digit, main, address, 3);
        expect!(
            (end(main), count, counts(graph), status(branch)),
            (graph, 2, [4, 1, 4], CU_STREAM_CAPTURE_STATUS_NONE)
        );
        ok!(cuGraphLaunch(instantiate(graph), main));
        expect!([address, side].map(word), [123, 7]);
    });
}

#[test]
fn illegal_calls_invalidate_a_capture() {
    fresh(|| {
        let ((digit, address), stream, other, event) =
            (digits(), get!(cuStreamCreate(_, 0)), new_stream(), new_event());
        let (recorded, managed) = (new_event(), get!(cuMemAllocManaged(_, 4, CU_MEM_ATTACH_GLOBAL)));
        ok!(cuEventRecord(recorded, other));
        let unsupported = CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
        let cases: [(&dyn Fn() -> CUresult, CUresult); 20] = [
            (&|| call!(cuStreamSynchronize(stream)), unsupported),
            (&|| call!(cuStreamQuery(stream)), unsupported),
            (&|| call!(cuCtxSynchronize()), unsupported),
            (&|| call!(cuMemAlloc_v2(unused(), 4)), unsupported),
            (&|| call!(cuStreamSynchronize(other)), unsupported),
            (&|| call!(cuStreamQuery(other)), unsupported),
            (&|| call!(cuMemAllocAsync(unused(), 4, other)), unsupported),
            (&|| call!(cuArray3DCreate_v2(unused(), &arrays::shape([8, 8, 0], 0))), unsupported),
            (&|| call!(cuMemPrefetchAsync(managed, 4, 0, stream)), unsupported),
            (&|| call!(cuStreamAttachMemAsync(stream, managed, 0, CU_MEM_ATTACH_GLOBAL)), unsupported),
            (&|| call!(cuMemFreeHost(null_mut())), unsupported),
            (&|| call!(cuMemFree_v2(0)), unsupported),
            (&|| call!(cuMemHostRegister_v2(unused::<u32>().cast(), 4, 0)), unsupported),
            (&|| call!(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 2048)), unsupported),
            (&|| call!(cuEventQuery(recorded)), unsupported),
            (&|| call!(cuEventSynchronize(recorded)), unsupported),
            (&|| launch(digit, [[0; 3], ONE], 0, stream, &[&address, &1_u32]), CUDA_ERROR_INVALID_VALUE),
            (&|| call!(cuMemsetD8Async(address, 0, 4, DEFAULT)), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT),
            (&|| call!(cuEventQuery(event)), CUDA_ERROR_CAPTURED_EVENT),
            (&|| call!(cuStreamWaitEvent(stream, recorded, 0)), CUDA_ERROR_STREAM_CAPTURE_ISOLATION),
        ];
        for (index, (illegal, error)) in cases.into_iter().enumerate() {
            begin(stream);
            ok!(cuEventRecord(event, stream));
            expect!((index, illegal(), status(stream)), (index, error, CU_STREAM_CAPTURE_STATUS_INVALIDATED));
            let (later, mut graph) = (launch(digit, [ONE, ONE], 0, stream, &[&address, &1_u32]), CUgraph(1));
            expect!([later, call!(cuStreamEndCapture(stream, &mut graph))], [CUDA_ERROR_STREAM_CAPTURE_INVALIDATED; 2]);
            expect!(graph, CUgraph(0));
        }

        statuses! {
            cuStreamBeginCapture_v2(DEFAULT, CU_STREAM_CAPTURE_MODE_GLOBAL) => unsupported,
            cuStreamEndCapture(stream, unused()) => CUDA_ERROR_ILLEGAL_STATE,
            cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_RELAXED) => CUDA_SUCCESS,
            cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_RELAXED) => CUDA_ERROR_ILLEGAL_STATE,
            cuMemAlloc_v2(unused(), 4) => CUDA_SUCCESS,
            cuEventRecord(event, stream) => CUDA_SUCCESS,
            cuStreamWaitEvent(other, event, 0) => CUDA_SUCCESS,
            cuMemsetD8Async(address, 0, 4, other) => CUDA_SUCCESS,
            cuStreamEndCapture(stream, unused()) => CUDA_ERROR_STREAM_CAPTURE_UNJOINED,
        }
    });
}

#[test]
fn a_graph_allocates_and_frees() {
    fresh(|| {
        let ((digit, result), stream) = (digits(), new_stream());
        for frees in [true, false] {
            begin(stream);
            let address = get!(cuMemAllocAsync(_, 4, stream));
            ok!(cuMemsetD32Async(address, 4, 1, stream));
            apply(digit, stream, address, u32::from(frees));
            ok!(
                cuMemcpyDtoDAsync_v2(result, address, 4, stream),
                cuMemFreeAsync(if frees { address } else { 0 }, stream)
            );
            let graph = end(stream);
            let executable = instantiate(graph);
            ok!(cuGraphLaunch(executable, stream));
            expect!(word(result), 40 + u32::from(frees));
            statuses! {
                cuGraphClone(unused(), graph) => CUDA_ERROR_NOT_SUPPORTED,
                cuGraphLaunch(executable, stream) => if frees { CUDA_SUCCESS } else { CUDA_ERROR_INVALID_VALUE },
            }
            ok!(cuGraphExecDestroy(executable), cuGraphDestroy(graph));
            if !frees {
                expect!((word(address), call!(cuMemFree_v2(address))), (40, CUDA_SUCCESS));
            }
        }
    });
}

#[test]
fn a_recapture_changes_parameters_and_nothing_else() {
    static CHANGES: AtomicU32 = AtomicU32::new(0);
    type Parameters = *const CUgraphNodeParams;
    extern "C" fn count(
        _: *mut c_void,
        _: CUgraphNode,
        _: Parameters,
        _: Parameters,
        _: CUgraphRecaptureStatus,
    ) -> CUresult {
        CHANGES.fetch_add(1, SeqCst);
        CUDA_SUCCESS
    }
    // NVIDIA's driver for CUDA 13.0 lacks the function.
    if !ours() {
        return;
    }
    fresh(|| {
        let ((digit, address), stream) = (digits(), new_stream());
        let work = |second| {
            let scratch: u64 = get!(cuMemAllocAsync(_, 4, stream));
            [1, second].into_iter().for_each(|value| apply(digit, stream, address, value));
            ok!(cuMemFreeAsync(scratch, stream));
            scratch
        };
        begin(stream);
        let (scratch, graph) = (work(2), end(stream));
        let again = || {
            ok!(cuStreamBeginRecaptureToGraph(stream, CU_STREAM_CAPTURE_MODE_GLOBAL, graph, Some(count), null_mut()))
        };
        again();
        expect!((work(5), end(stream), CHANGES.load(SeqCst), counts(graph)), (scratch, graph, 1, [4, 1, 3]));
        expect!(graphs::replay(instantiate(graph), address), 15);
        again();
        statuses! {
            cuMemsetD32Async(address, 0, 1, stream) => CUDA_ERROR_GRAPH_RECAPTURE_FAILURE,
            cuStreamEndCapture(stream, unused()) => CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
        }
        again();
        statuses!(cuStreamEndCapture(stream, unused()) => CUDA_ERROR_GRAPH_RECAPTURE_FAILURE);
    });
}

#[test]
fn a_late_free_for_a_graph_that_never_ran_hits_nothing_else() {
    fresh(|| {
        let stream = new_stream();
        begin(stream);
        let unborn: u64 = get!(cuMemAllocAsync(_, 16, stream));
        ok!(cuGraphDestroy(end(stream)));
        let others: Vec<u64> = (0..50).flat_map(|_| [zeroed(16), get!(cuMemAllocAsync(_, 16, stream))]).collect();
        expect!((others.contains(&unborn), call!(cuMemFreeAsync(unborn, stream))), (false, CUDA_ERROR_INVALID_VALUE));
    });
}
