//! Streams and events.

use super::*;

/// `digit`, already compiled, and a word for it.
pub fn digits() -> (CUfunction, u64) {
    let (digit, address) = (kernel("digit"), zeroed(4));
    apply(digit, DEFAULT, address, 0);
    ok!(cuCtxSynchronize());
    (digit, address)
}

fn pause() {
    thread::sleep(Duration::from_millis(100));
}

#[test]
fn streams_describe_themselves() {
    fresh(|| {
        let (mut least, mut greatest) = (9, 9);
        ok!(cuCtxGetStreamPriorityRange(&mut least, &mut greatest));
        let urgent = get!(cuStreamCreateWithPriority(_, CU_STREAM_NON_BLOCKING, -100));
        expect!((least, greatest < 0), (0, true));
        expect!(
            (get!(cuStreamGetPriority(urgent; _)), get!(cuStreamGetFlags(urgent; _))),
            (greatest, CU_STREAM_NON_BLOCKING)
        );
        expect!(get!(cuStreamGetId(DEFAULT; _)), get!(cuStreamGetId(CU_STREAM_LEGACY; _)));
        let (policy, other) = (CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY, new_stream());
        let value = CUlaunchAttributeValue { syncPolicy: CU_SYNC_POLICY_YIELD };
        ok!(cuStreamSetAttribute(urgent, policy, &value), cuStreamCopyAttributes(other, urgent));
        let copied: CUlaunchAttributeValue = get!(cuStreamGetAttribute(other, policy; _));
        // SAFETY: this is the member that was asked for.
        expect!(unsafe { copied.syncPolicy }, CU_SYNC_POLICY_YIELD);
        statuses! {
            cuStreamCreate(unused(), 99) => CUDA_ERROR_INVALID_VALUE,
            cuStreamSynchronize(CU_STREAM_LEGACY) => CUDA_SUCCESS,
            cuStreamSynchronize(CU_STREAM_PER_THREAD) => CUDA_SUCCESS,
            cuStreamDestroy_v2(DEFAULT) => CUDA_ERROR_INVALID_HANDLE,
            cuLaunchHostFunc(other, None, null_mut()) => CUDA_ERROR_INVALID_VALUE,
        }
    });
}

#[test]
fn the_legacy_stream_orders_itself_with_blocking_streams() {
    fresh(|| {
        let ((digit, address), blocking, free) = (digits(), get!(cuStreamCreate(_, 0)), new_stream());
        let gate = Gate::on(blocking);
        apply(digit, blocking, address, 2);
        statuses!(cuStreamQuery(blocking) => CUDA_ERROR_NOT_READY, cuStreamQuery(DEFAULT) => CUDA_ERROR_NOT_READY);
        apply(digit, DEFAULT, address, 3);
        apply(digit, CU_STREAM_PER_THREAD, address, 4);
        apply(digit, free, address, 1);
        ok!(cuStreamSynchronize(free), cuStreamQuery(free));
        gate.open();
        expect!(word(address), 1234);
    });
}

#[test]
fn each_thread_has_a_default_stream_of_its_own() {
    fresh(|| {
        let ((digit, address), gate) = (digits(), Gate::on(CU_STREAM_PER_THREAD));
        ok!(cuLaunchKernel_ptsz(
            digit,
            1,
            1,
            1,
            1,
            1,
            1,
            0,
            DEFAULT,
            addresses(&[&address, &2_u32]).as_mut_ptr(),
            null_mut()
        ));
        let other = thread::spawn(move || {
            tests::context();
            ok!(cuMemsetD32_v2_ptds(address, 1, 1), cuStreamSynchronize_ptsz(DEFAULT));
        });
        other.join().unwrap();
        gate.open();
        expect!(word(address), 12);
    });
}

#[test]
fn host_calls_keep_their_place() {
    static SEEN: AtomicU32 = AtomicU32::new(0);
    unsafe extern "C" fn note(_: CUstream, status: CUresult, word: *mut c_void) {
        SEEN.store(host_word(word as u64).load(SeqCst) + status.0, SeqCst);
    }
    fresh(|| {
        let (digit, stream, pinned): (_, _, *mut c_void) =
            (kernel("digit"), new_stream(), get!(cuMemAllocHost_v2(_, 4)));
        let address = pinned as u64;
        host_word(address).store(0, SeqCst);
        apply(digit, stream, address, 1);
        on_host(stream, move || {
            pause();
            host_word(address).store(host_word(address).load(SeqCst) * 10 + 2, SeqCst);
            statuses!(cuMemAlloc_v2(unused(), 4) => CUDA_ERROR_NOT_PERMITTED);
        });
        apply(digit, stream, address, 3);
        ok!(cuStreamAddCallback(stream, Some(note), pinned, 0), cuStreamSynchronize(stream));
        expect!(SEEN.load(SeqCst), 123);
    });
}

#[test]
fn events_are_pending_then_timed() {
    fresh(|| {
        let (stream, start, stop, untimed) =
            (new_stream(), new_event(), new_event(), get!(cuEventCreate(_, CU_EVENT_DISABLE_TIMING)));
        statuses! {
            cuEventCreate(unused(), 99) => CUDA_ERROR_INVALID_VALUE,
            cuEventQuery(start) => CUDA_SUCCESS,
            cuStreamWaitEvent(stream, start, 0) => CUDA_SUCCESS,
            cuEventElapsedTime(unused(), start, stop) => CUDA_ERROR_INVALID_HANDLE,
            cuEventRecord(start, stream) => CUDA_SUCCESS,
            cuEventSynchronize(start) => CUDA_SUCCESS,
        }
        let gate = Gate::on(stream);
        ok!(cuEventRecord(stop, stream), cuEventRecord(untimed, stream));
        statuses!(cuEventQuery(stop) => CUDA_ERROR_NOT_READY, cuEventElapsedTime(unused(), start, stop) => CUDA_ERROR_NOT_READY);
        // The CPU device's clock wraps in this time.
        pause();
        gate.open();
        ok!(cuEventSynchronize(untimed), cuStreamQuery(stream));
        let [forward, backward]: [f32; 2] =
            [(start, stop), (stop, start)].map(|(from, to)| get!(cuEventElapsedTime(_, from, to)));
        expect!(((100.0..120_000.0).contains(&forward), backward), (true, -forward));
        statuses!(cuEventElapsedTime(unused(), start, untimed) => CUDA_ERROR_INVALID_HANDLE);
    });
}

#[test]
fn a_wait_binds_to_the_record_of_its_time() {
    fresh(|| {
        let ((digit, address), [first, second, idle], event) = (digits(), [0; 3].map(|_| new_stream()), new_event());
        let gate = Gate::on(first);
        apply(digit, first, address, 1);
        ok!(
            cuEventRecord(event, first),
            cuStreamWaitEvent(second, event, 0),
            cuEventRecord(event, idle),
            cuEventSynchronize(event)
        );
        apply(digit, second, address, 2);
        pause();
        gate.open();
        expect!(word(address), 12);

        let mut expected = 12_u32;
        for round in 0..2000 {
            let [from, to] = if round % 2 == 0 { [first, second] } else { [second, first] };
            apply(digit, from, address, round % 7);
            ok!(cuEventRecord(event, from), cuStreamWaitEvent(to, event, 0));
            expected = expected.wrapping_mul(10).wrapping_add(round % 7);
        }
        expect!(word(address), expected);
    });
}

#[test]
fn a_stream_can_wait_for_a_value() {
    fresh(|| {
        let ((digit, address), flag, [waiter, writer]) = (digits(), zeroed(8), [0; 2].map(|_| new_stream()));
        ok!(cuStreamWaitValue32_v2(waiter, flag, 5, CU_STREAM_WAIT_VALUE_GEQ));
        apply(digit, waiter, address, 2);
        ok!(cuStreamWriteValue32_v2(writer, flag, 4, 0));
        pause();
        apply(digit, writer, address, 1);
        ok!(cuStreamWriteValue64_v2(writer, flag, 9 << 32 | 6, 0));
        expect!((word(address), words(flag)), (12, [6, 9]));
    });
}

#[test]
fn a_launch_returns_while_its_kernel_runs() {
    fresh(|| {
        let (stream, pinned): (_, *mut c_void) = (new_stream(), get!(cuMemAllocHost_v2(_, 4)));
        // Having counted itself, the one block waits for a count of one.
        host_word(pinned as u64).store(u32::MAX, SeqCst);
        expect!(launch(kernel("meet"), [ONE, ONE], 0, stream, &[&(pinned as u64)]), CUDA_SUCCESS);
        expect!(eventually(|| host_word(pinned as u64).load(SeqCst) == 0), true);
        statuses!(cuStreamQuery(stream) => CUDA_ERROR_NOT_READY);
        host_word(pinned as u64).store(1, SeqCst);
        ok!(cuStreamSynchronize(stream));
    });
}
