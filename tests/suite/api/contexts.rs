//! Contexts: primary and created, stacks, limits, failure and peers.

use super::*;

fn primary_state() -> (u32, i32) {
    let (mut flags, mut active) = (0, 0);
    ok!(cuDevicePrimaryCtxGetState(0, &mut flags, &mut active));
    (flags, active)
}

#[test]
fn the_primary_context_is_counted() {
    cold(Isolated::default(), || {
        ok!(cuInit(0));
        expect!(primary_state().1, 0);
        ok!(cuDevicePrimaryCtxSetFlags_v2(0, CU_CTX_SCHED_YIELD));
        let handles: [CUcontext; 2] = [0, 0].map(|device| get!(cuDevicePrimaryCtxRetain(_, device)));
        expect!((handles[0], get!(cuCtxGetCurrent(_))), (handles[1], CUcontext(0)));
        expect!((primary_state().0 & CU_CTX_SCHED_MASK, primary_state().1), (CU_CTX_SCHED_YIELD, 1));
        statuses!(cuCtxDestroy_v2(handles[0]) => CUDA_ERROR_INVALID_CONTEXT);
        let releases = [0; 3].map(|device| (call!(cuDevicePrimaryCtxRelease_v2(device)), primary_state().1));
        expect!(releases, [(CUDA_SUCCESS, 1), (CUDA_SUCCESS, 0), (CUDA_ERROR_INVALID_CONTEXT, 0)]);
    });
}

#[test]
fn a_reset_frees_everything_and_keeps_the_handle() {
    fresh(|| {
        let (context, address): (CUcontext, _) = (get!(cuCtxGetCurrent(_)), zeroed(4));
        ok!(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 4096), cuDevicePrimaryCtxReset_v2(0));
        expect!(primary_state().1, 0);
        statuses!(cuMemAlloc_v2(unused(), 4) => CUDA_ERROR_CONTEXT_IS_DESTROYED);
        expect!(get!(cuDevicePrimaryCtxRetain(_, 0)), context);
        statuses!(cuMemFree_v2(address) => CUDA_ERROR_INVALID_VALUE);
        expect!(get!(cuCtxGetLimit(_, CU_LIMIT_STACK_SIZE)), 1024);
        let address = zeroed(4);
        apply(kernel("add"), DEFAULT, address, 3);
        expect!(word(address), 3);
    });
}

#[test]
fn each_thread_has_a_stack_of_contexts() {
    cold(Isolated::default(), || {
        ok!(cuInit(0));
        let [first, second]: [CUcontext; 2] = [0, CU_CTX_SCHED_SPIN].map(|flags| get!(cuCtxCreate_v2(_, flags, 0)));
        expect!((get!(cuCtxGetCurrent(_)), get!(cuCtxGetFlags(_))), (second, CU_CTX_SCHED_SPIN));
        expect!(thread::spawn(|| get!(cuCtxGetCurrent(_))).join().unwrap(), CUcontext(0));
        expect!(get!(cuCtxGetId(first; _)) == get!(cuCtxGetId(second; _)), false);
        expect!(get!(cuCtxGetApiVersion(first; _)), 3020);
        ok!(cuCtxPushCurrent_v2(first), cuCtxPopCurrent_v2(null_mut()), cuCtxDestroy_v2(second));
        expect!(get!(cuCtxGetCurrent(_)), first);
        statuses! {
            cuCtxDestroy_v2(CUcontext(0)) => CUDA_ERROR_INVALID_VALUE,
            cuCtxPushCurrent_v2(CUcontext(0)) => CUDA_ERROR_INVALID_VALUE,
            cuCtxCreate_v2(unused(), 0x1000, 0) => CUDA_ERROR_INVALID_VALUE,
            cuCtxCreate_v2(unused(), 0, 99) => CUDA_ERROR_INVALID_DEVICE,
        }
        thread::spawn(move || ok!(cuCtxDestroy_v2(first))).join().unwrap();
        statuses! {
            cuMemAlloc_v2(unused(), 4) => CUDA_ERROR_CONTEXT_IS_DESTROYED,
            cuCtxSetCurrent(CUcontext(0)) => CUDA_SUCCESS,
            cuCtxPopCurrent_v2(unused()) => CUDA_ERROR_INVALID_CONTEXT,
        }
    });
}

#[test]
fn limits_and_preferences_come_back() {
    fresh(|| {
        expect!(get!(cuCtxGetLimit(_, CU_LIMIT_MALLOC_HEAP_SIZE)), 8 << 20);
        for (limit, value) in
            [(CU_LIMIT_STACK_SIZE, 2048), (CU_LIMIT_PRINTF_FIFO_SIZE, 4 << 20), (CU_LIMIT_MALLOC_HEAP_SIZE, 32 << 20)]
        {
            ok!(cuCtxSetLimit(limit, value));
            expect!(get!(cuCtxGetLimit(_, limit)), value);
        }
        statuses! {
            cuCtxGetLimit(unused(), CUlimit(99)) => CUDA_ERROR_INVALID_VALUE,
            cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 1 << 30) => CUDA_ERROR_INVALID_VALUE,
            cuCtxSetCacheConfig(CUfunc_cache(9)) => CUDA_ERROR_INVALID_VALUE,
            cuCtxSetCacheConfig(CU_FUNC_CACHE_PREFER_L1) => CUDA_SUCCESS,
        }
        expect!(get!(cuCtxGetCacheConfig(_)), CU_FUNC_CACHE_PREFER_L1);
    });
}

#[test]
fn objects_belong_to_their_context() {
    fresh(|| {
        let (add, event, address) = (kernel("add"), new_event(), zeroed(4));
        let other: CUcontext = get!(cuCtxCreate_v2(_, 0, 0));
        let stream = new_stream();
        expect!(get!(cuStreamGetCtx(stream; _)), other);
        expect!(launch(add, [ONE, ONE], 0, stream, &[&address, &1_u32]), CUDA_ERROR_INVALID_HANDLE);
        statuses! {
            cuEventRecord(event, stream) => CUDA_ERROR_INVALID_HANDLE,
            cuStreamWaitEvent(stream, event, 0) => CUDA_SUCCESS,
        }
    });
}

#[test]
fn a_trap_fails_the_context_for_good() {
    fresh(|| {
        let (stream, event, address) = (new_stream(), new_event(), zeroed(4));
        let failed = CUDA_ERROR_LAUNCH_FAILED;
        expect!(launch(kernel("fail"), [ONE, ONE], 0, DEFAULT, &[]), CUDA_SUCCESS);
        statuses! {
            cuCtxSynchronize() => failed,
            cuCtxSynchronize() => failed,
            cuMemAlloc_v2(unused(), 4) => failed,
            cuStreamQuery(stream) => failed,
            cuEventRecord(event, stream) => failed,
            cuMemcpyDtoH_v2(pointer(&mut 0), address, 4) => failed,
            cuMemFree_v2(address) => failed,
            cuCtxGetDevice(unused()) => CUDA_SUCCESS,
        }
    });
}

#[test]
fn a_context_can_record_and_wait_as_a_whole() {
    fresh(|| {
        let (digit, address, [first, second], event) =
            (kernel("digit"), zeroed(4), [0; 2].map(|_| new_stream()), new_event());
        let context = get!(cuCtxGetCurrent(_));
        apply(digit, first, address, 1);
        let gate = Gate::on(first);
        apply(digit, first, address, 2);
        ok!(cuCtxRecordEvent(context, event), cuCtxWaitEvent(context, event));
        apply(digit, second, address, 3);
        statuses!(cuEventQuery(event) => CUDA_ERROR_NOT_READY);
        gate.open();
        expect!(word(address), 123);
    });
}

#[test]
fn two_devices_copy_to_each_other() {
    if !ours() {
        return;
    }
    started(Isolated::default().env("ZLUDA_DEVICE", "cpu").env("ZLUDA_CPU_DEVICES", "2"), || {
        let (first, source, event): (CUcontext, _, _) = (get!(cuCtxGetCurrent(_)), zeroed(4), new_event());
        let (add, producer) = (kernel("add"), new_stream());
        let gate = Gate::on(producer);
        apply(add, producer, source, 5);
        ok!(cuEventRecord(event, producer));

        let (second, target, consumer): (CUcontext, _, _) = (get!(cuCtxCreate_v2(_, 0, 1)), zeroed(4), new_stream());
        expect!([0, 1].map(|peer| get!(cuDeviceCanAccessPeer(_, 1, peer))), [1, 0]);
        statuses! {
            cuCtxDisablePeerAccess(first) => CUDA_ERROR_PEER_ACCESS_NOT_ENABLED,
            cuCtxEnablePeerAccess(first, 0) => CUDA_SUCCESS,
            cuCtxEnablePeerAccess(first, 0) => CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED,
        }
        ok!(cuStreamWaitEvent(consumer, event, 0), cuMemcpyPeerAsync(target, second, source, first, 4, consumer));
        apply(kernel("add"), consumer, source, 10);
        gate.open();
        expect!([word(target), word(source)], [5, 15]);
        let mut ordinal = 0;
        ok!(cuPointerGetAttribute(pointer(&mut ordinal), CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, target));
        expect!(ordinal, 1);
    });
}

#[test]
fn the_last_detach_destroys() {
    fresh(|| {
        let (primary, created): (CUcontext, CUcontext) = (get!(cuCtxGetCurrent(_)), get!(cuCtxCreate_v2(_, 0, 0)));
        expect!(get!(cuCtxAttach(_, 0)), created);
        let detach = |_| (call!(cuCtxDetach(created)), get!(cuCtxGetCurrent(_)));
        expect!([0; 2].map(detach), [(CUDA_SUCCESS, created), (CUDA_SUCCESS, primary)]);
    });
}
