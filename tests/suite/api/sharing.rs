//! Memory and events between two processes.

use super::*;
use std::process::Child;

const SIZE: usize = 2 << 20;
pub const DESCRIPTOR: CUmemAllocationHandleType = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

/// Runs `exporter`, which can start a [`Peer`], and in that one's process `importer`.
fn pair<T: Copy>(exporter: impl FnOnce(&dyn Fn(T) -> Peer), importer: impl FnOnce(T)) {
    const MESSAGE: &str = "MESSAGE";
    let start = |message: T| {
        // SAFETY: messages are numbers with no padding between them.
        let bytes = unsafe { std::slice::from_raw_parts((&raw const message).cast::<u8>(), size_of::<T>()) };
        Peer(Isolated::default().env(MESSAGE, serde_json::to_string(bytes).unwrap()).into_command().spawn().unwrap())
    };
    fresh(|| match std::env::var(MESSAGE).map(|text| serde_json::from_str::<Vec<u8>>(&text).unwrap()) {
        // SAFETY: the bytes are those of a message.
        Ok(bytes) => importer(unsafe { bytes.as_ptr().cast::<T>().read_unaligned() }),
        Err(_) => exporter(&start),
    });
}

struct Peer(Child);

impl Peer {
    fn finish(mut self) {
        assert!(self.0.wait().unwrap().success());
    }
}

fn inheritable(descriptor: i32) -> usize {
    // SAFETY: it only changes the descriptor's flags.
    assert_eq!(unsafe { libc::fcntl(descriptor, libc::F_SETFD, 0) }, 0);
    descriptor as usize
}

pub fn physical_memory(handle_types: CUmemAllocationHandleType) -> u64 {
    let mut properties = CUmemAllocationProp { requestedHandleTypes: handle_types, ..Default::default() };
    (properties.type_, properties.location) = (CU_MEM_ALLOCATION_TYPE_PINNED, pools::device_location());
    get!(cuMemCreate(_, SIZE, &properties, 0))
}

fn open(handle: CUipcMemHandle) -> u64 {
    get!(cuIpcOpenMemHandle_v2(_, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS))
}

#[test]
fn another_process_works_on_an_allocation() {
    const LARGE: u64 = 3 << 20;
    let exporter = |start: &dyn Fn([CUipcMemHandle; 2]) -> Peer| {
        let ([before, small, after], large) = ([1, 2, 3].map(|byte| upload(&[byte, 0, 0, 0])), zeroed(LARGE as usize));
        let (add, stream) = (kernel("add"), new_stream());
        // Exporting must lose none of the writes that go on meanwhile.
        (0..2000).for_each(|_| apply(add, stream, large + LARGE - 4, 1));
        let handles = [large, small].map(|address| get!(cuIpcGetMemHandle(_, address)));
        statuses! {
            cuIpcOpenMemHandle_v2(unused(), handles[0], 1) => CUDA_ERROR_INVALID_CONTEXT,
            cuIpcOpenMemHandle_v2(unused(), Default::default(), 1) => CUDA_ERROR_INVALID_VALUE,
            cuIpcGetMemHandle(unused(), get!(cuMemAllocManaged(_, 4, 1))) => CUDA_ERROR_INVALID_VALUE,
            cuIpcGetMemHandle(unused(), 8) => CUDA_ERROR_INVALID_VALUE,
            cuIpcCloseMemHandle(small) => CUDA_ERROR_INVALID_VALUE,
            cuStreamSynchronize(stream) => CUDA_SUCCESS,
        }
        start(handles).finish();
        expect!([before, small, after, large + LARGE - 4].map(word), [1, 12, 3, 2010]);
    };
    pair(exporter, |handles| {
        let [large, small] = handles.map(open);
        expect!((word(small), open(handles[1])), (2, small));
        ok!(cuIpcCloseMemHandle(small));
        [small, large + LARGE - 4].into_iter().for_each(|address| apply(kernel("add"), DEFAULT, address, 10));
        statuses! {
            cuCtxSynchronize() => CUDA_SUCCESS,
            cuIpcCloseMemHandle(small) => CUDA_SUCCESS,
            cuIpcCloseMemHandle(large) => CUDA_SUCCESS,
            cuIpcCloseMemHandle(small) => CUDA_ERROR_INVALID_VALUE,
        }
    });
}

#[test]
fn events_order_the_work_of_two_processes() {
    let exporter = |start: &dyn Fn((CUipcMemHandle, [CUipcEventHandle; 2])) -> Peer| {
        let ((digit, address), stream) = (streams::digits(), new_stream());
        let events: [CUevent; 2] =
            [0; 2].map(|_| get!(cuEventCreate(_, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING)));
        let (memory, handles) =
            (get!(cuIpcGetMemHandle(_, address)), events.map(|it| get!(cuIpcGetEventHandle(_, it))));
        statuses! {
            cuIpcGetEventHandle(unused(), new_event()) => CUDA_ERROR_INVALID_HANDLE,
            cuIpcOpenEventHandle(unused(), handles[0]) => CUDA_ERROR_INVALID_CONTEXT,
            cuEventQuery(events[1]) => CUDA_SUCCESS,
        }
        let gate = Gate::on(stream);
        apply(digit, stream, address, 1);
        ok!(cuEventRecord(events[0], stream));
        let peer = start((memory, handles));
        // Its record waits for ours.
        expect!(eventually(|| call!(cuEventQuery(events[1])) == CUDA_ERROR_NOT_READY), true);
        ok!(cuStreamWaitEvent(stream, events[1], 0));
        apply(digit, stream, address, 3);
        gate.open();
        expect!(word(address), 123);
        peer.finish();
    };
    pair(exporter, |(memory, handles)| {
        let ((digit, _), address) = (streams::digits(), open(memory));
        let [theirs, ours]: [CUevent; 2] = handles.map(|handle| get!(cuIpcOpenEventHandle(_, handle)));
        statuses!(cuEventQuery(theirs) => CUDA_ERROR_NOT_READY, cuStreamWaitEvent(DEFAULT, theirs, 0) => CUDA_SUCCESS);
        apply(digit, DEFAULT, address, 2);
        ok!(cuEventRecord(ours, DEFAULT), cuEventSynchronize(ours), cuEventQuery(theirs), cuEventDestroy_v2(theirs));
    });
}

#[test]
fn physical_memory_passes_as_a_file_descriptor() {
    let map = |memory| {
        let address: u64 = get!(cuMemAddressReserve(_, SIZE, 0, 0, 0));
        let access = CUmemAccessDesc { location: pools::device_location(), flags: CU_MEM_ACCESS_FLAGS_PROT_READWRITE };
        ok!(cuMemMap(address, SIZE, 0, memory, 0), cuMemSetAccess(address, SIZE, &access, 1));
        address
    };
    let exporter = |start: &dyn Fn(usize) -> Peer| {
        expect!(attribute(CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED), 1);
        let [private, memory] = [CU_MEM_HANDLE_TYPE_NONE, DESCRIPTOR].map(physical_memory);
        let (address, mut descriptor) = (map(memory), -1);
        statuses! {
            cuMemExportToShareableHandle(pointer(&mut descriptor), private, DESCRIPTOR, 0) => CUDA_ERROR_INVALID_VALUE,
            cuMemExportToShareableHandle(pointer(&mut descriptor), memory, DESCRIPTOR, 0) => CUDA_SUCCESS,
        }
        ok!(cuMemsetD32_v2(address, 5, 1), cuCtxSynchronize());
        start(inheritable(descriptor)).finish();
        expect!(word(address), 12);
    };
    pair(exporter, |descriptor| {
        let memory = get!(cuMemImportFromShareableHandle(_, descriptor as _, DESCRIPTOR));
        // SAFETY: the descriptor is ours, and the import does not need it any more.
        unsafe { libc::close(descriptor as i32) };
        apply(kernel("add"), DEFAULT, map(memory), 7);
        ok!(cuCtxSynchronize());
    });
}

#[test]
fn a_pool_shares_its_allocations() {
    let exporter = |start: &dyn Fn((usize, CUmemPoolPtrExportData)) -> Peer| {
        expect!(attribute(CU_DEVICE_ATTRIBUTE_MEMPOOL_SUPPORTED_HANDLE_TYPES) & 1, 1);
        let mut properties = CUmemPoolProps { handleTypes: DESCRIPTOR, ..Default::default() };
        (properties.allocType, properties.location) = (CU_MEM_ALLOCATION_TYPE_PINNED, pools::device_location());
        let (pool, default, mut descriptor) =
            (get!(cuMemPoolCreate(_, &properties)), get!(cuDeviceGetMemPool(_, 0)), -1);
        let address: u64 = get!(cuMemAllocFromPoolAsync(_, 4, pool, DEFAULT));
        statuses! {
            cuMemPoolExportToShareableHandle(pointer(&mut descriptor), default, DESCRIPTOR, 0) => CUDA_ERROR_INVALID_VALUE,
            cuMemPoolExportToShareableHandle(pointer(&mut descriptor), pool, DESCRIPTOR, 0) => CUDA_SUCCESS,
            cuMemPoolExportPointer(unused(), zeroed(4)) => CUDA_ERROR_INVALID_VALUE,
        }
        ok!(cuMemsetD32_v2(address, 5, 1), cuCtxSynchronize());
        start((inheritable(descriptor), get!(cuMemPoolExportPointer(_, address)))).finish();
        expect!(word(address), 12);
    };
    pair(exporter, |(descriptor, mut data)| {
        let pool = get!(cuMemPoolImportFromShareableHandle(_, descriptor as _, DESCRIPTOR, 0));
        let access = CUmemAccessDesc { location: pools::device_location(), flags: CU_MEM_ACCESS_FLAGS_PROT_READWRITE };
        ok!(cuMemPoolSetAccess(pool, &access, 1));
        let address = get!(cuMemPoolImportPointer(_, pool, &mut data));
        apply(kernel("add"), DEFAULT, address, 7);
        statuses! {
            cuMemAllocFromPoolAsync(unused(), 4, pool, DEFAULT) => CUDA_ERROR_INVALID_VALUE,
            cuDeviceSetMemPool(0, pool) => CUDA_ERROR_INVALID_VALUE,
            cuMemFreeAsync(address, DEFAULT) => CUDA_SUCCESS,
            cuCtxSynchronize() => CUDA_SUCCESS,
        }
    });
}

#[test]
fn a_handle_to_freed_memory_opens_nothing() {
    let exporter = |start: &dyn Fn(CUipcMemHandle) -> Peer| {
        let address = zeroed(4);
        let handle = get!(cuIpcGetMemHandle(_, address));
        ok!(cuMemFree_v2(address), cuIpcGetMemHandle(unused(), zeroed(4)));
        start(handle).finish();
    };
    if ours() {
        pair(exporter, |handle| statuses!(cuIpcOpenMemHandle_v2(unused(), handle, 1) => CUDA_ERROR_INVALID_HANDLE));
    }
}
