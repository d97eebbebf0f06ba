//! Device, pinned, registered, managed and virtual memory.

use super::*;

fn pointer_attribute(which: CUpointer_attribute, address: u64) -> u64 {
    let mut value = 0;
    ok!(cuPointerGetAttribute(pointer(&mut value), which, address));
    value
}

#[test]
fn allocations_have_bounds() {
    fresh(|| {
        expect!([1, 3, 257, 5000].map(|size| zeroed(size) % 256), [0; 4]);
        let (block, mut base, mut size) = (zeroed(1000), 0, 0);
        ok!(cuMemGetAddressRange_v2(&mut base, &mut size, block + 999));
        expect!((base, size), (block, 1000));
        statuses! {
            cuMemAlloc_v2(unused(), 0) => CUDA_ERROR_INVALID_VALUE,
            cuMemAlloc_v2(unused(), 1 << 46) => CUDA_ERROR_OUT_OF_MEMORY,
            cuMemAlloc_v2(null_mut(), 4) => CUDA_ERROR_INVALID_VALUE,
            cuMemGetAddressRange_v2(&mut base, &mut size, 0x1000) => CUDA_ERROR_NOT_FOUND,
            cuMemFreeHost(block as _) => CUDA_ERROR_INVALID_VALUE,
            cuMemFree_v2(block + 16) => CUDA_ERROR_INVALID_VALUE,
            cuMemFree_v2(block) => CUDA_SUCCESS,
            cuMemFree_v2(block) => CUDA_ERROR_INVALID_VALUE,
            cuMemFree_v2(0) => CUDA_SUCCESS,
            cuMemAllocPitch_v2(&mut base, &mut size, 100, 3, 3) => CUDA_ERROR_INVALID_VALUE,
            cuMemAllocPitch_v2(&mut base, &mut size, 100, 3, 4) => CUDA_SUCCESS,
        }
        expect!(size, 512);
        let free = || get!(cuMemGetInfo_v2(_, unused()));
        let (before, _): (usize, u64) = (free(), get!(cuMemAlloc_v2(_, 64 << 20)));
        // On a GPU, other processes allocate too.
        expect!(tests::on_nvidia() || (before - free()) >> 20 == 64, true);
    });
}

#[test]
fn pointers_say_what_they_are() {
    fresh(|| {
        let (device, plain) = (zeroed(100), pointer(&mut 0) as u64);
        let (pinned, managed): (*mut c_void, u64) =
            (get!(cuMemAllocHost_v2(_, 100)), get!(cuMemAllocManaged(_, 100, 1)));
        let all = |which| [device, pinned as u64, managed].map(|address| pointer_attribute(which, address + 10));
        expect!(all(CU_POINTER_ATTRIBUTE_MEMORY_TYPE), [2, 1, 2]);
        expect!(all(CU_POINTER_ATTRIBUTE_IS_MANAGED), [0, 0, 1]);
        expect!(all(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR), [device, pinned as u64, managed]);
        expect!(all(CU_POINTER_ATTRIBUTE_RANGE_SIZE), [100; 3]);
        expect!(all(CU_POINTER_ATTRIBUTE_DEVICE_POINTER), [device + 10, pinned as u64 + 10, managed + 10]);
        expect!(all(CU_POINTER_ATTRIBUTE_SYNC_MEMOPS), [0, 0, 1]);
        expect!(all(CU_POINTER_ATTRIBUTE_CONTEXT), [tests::context().handle.0 as u64; 3]);
        statuses! {
            cuPointerGetAttribute(pointer(&mut 0_u64), CU_POINTER_ATTRIBUTE_MEMORY_TYPE, plain) => CUDA_ERROR_INVALID_VALUE,
            cuPointerGetAttribute(pointer(&mut 0_u64), CU_POINTER_ATTRIBUTE_HOST_POINTER, device) => CUDA_ERROR_INVALID_VALUE,
            cuPointerSetAttribute(pointer(&mut 1), CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, device) => CUDA_SUCCESS,
        }
        expect!(pointer_attribute(CU_POINTER_ATTRIBUTE_SYNC_MEMOPS, device), 1);

        let mut questions = [1, 2, 3, 4, 8, 9].map(CUpointer_attribute);
        let mut answers = [0_u64; 6];
        ok!(cuPointerGetAttributes(6, questions.as_mut_ptr(), answers.each_mut().map(pointer).as_mut_ptr(), plain));
        expect!(answers, [0, 0, 0, plain, 0, u64::from(CU_DEVICE_INVALID as u32)]);
    });
}

#[test]
fn kernels_reach_host_memory() {
    fresh(|| {
        let (add, mut plain) = (kernel("add"), vec![0_u32; 1 << 14]);
        let (pinned, registered) = (get!(cuMemHostAlloc(_, 64, CU_MEMHOSTALLOC_DEVICEMAP)), pointer(&mut plain[..]));
        let managed = get!(cuMemAllocManaged(_, 64, CU_MEM_ATTACH_GLOBAL));
        statuses! {
            cuMemHostRegister_v2(registered, 1 << 16, CU_MEMHOSTREGISTER_DEVICEMAP) => CUDA_SUCCESS,
            cuMemHostRegister_v2(registered, 1 << 16, CU_MEMHOSTREGISTER_DEVICEMAP) => CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED,
            cuMemAllocManaged(unused(), 64, 0) => CUDA_ERROR_INVALID_VALUE,
            cuMemHostAlloc(unused(), 64, 0x100) => CUDA_ERROR_INVALID_VALUE,
            cuMemHostGetDevicePointer_v2(unused(), pointer(&mut 0), 0) => CUDA_ERROR_INVALID_VALUE,
        }
        expect!([pinned, managed as _].map(|host| get!(cuMemHostGetFlags(_, host))), [CU_MEMHOSTALLOC_DEVICEMAP; 2]);
        expect!(get!(cuCtxGetFlags(_)), CU_CTX_MAP_HOST);
        let mapped = |host: *mut c_void| (host as u64, get!(cuMemHostGetDevicePointer_v2(_, host, 0)));
        for (host, device) in [mapped(pinned), mapped(registered), (managed, managed)] {
            host_word(host).store(100, SeqCst);
            expect!(launch(add, [[2, 1, 1], [3, 1, 1]], 0, DEFAULT, &[&device, &5_u32]), CUDA_SUCCESS);
            ok!(cuCtxSynchronize());
            expect!(host_word(host).load(SeqCst), 130);
        }
        statuses! {
            cuMemHostUnregister(registered) => CUDA_SUCCESS,
            cuMemHostUnregister(registered) => CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED,
            cuMemFreeHost(pinned) => CUDA_SUCCESS,
            cuMemFreeHost(pinned) => CUDA_ERROR_INVALID_VALUE,
        }
    });
}

#[test]
fn kernels_follow_pointers_that_are_stored_in_memory() {
    const FOLLOW: &str = ".entry follow(.param .align 8 .b8 holder[16]) {
        .reg .b64 %p;
        ld.param.u64 %p, [holder+8]; ld.u64 %p, [%p]; red.add.u32 [%p], 5;
    }";
    fresh(|| {
        let follow = function(load(&format!("{HEADER}{FOLLOW}")), "follow");
        let pinned: *mut c_void = get!(cuMemAllocHost_v2(_, 4));
        for target in [zeroed(4), pinned as u64, get!(cuMemAllocManaged(_, 4, CU_MEM_ATTACH_GLOBAL))] {
            ok!(cuMemsetD32_v2(target, 1, 1));
            expect!(launch(follow, [ONE, ONE], 0, DEFAULT, &[&[0, upload(&target.to_le_bytes())]]), CUDA_SUCCESS);
            expect!(word(target), 6);
        }
    });
}

#[test]
fn advice_is_kept_by_page() {
    fresh(|| {
        const PART: usize = 1 << 16;
        let managed = get!(cuMemAllocManaged(_, 2 * PART, CU_MEM_ATTACH_GLOBAL));
        let ask = |which, size| {
            let mut answer = 0;
            ok!(cuMemRangeGetAttribute(pointer(&mut answer), 4, which, managed, size));
            answer
        };
        let all = |size| [1, 2, 3, 4].map(|which| ask(CUmem_range_attribute(which), size));
        expect!(all(PART), [0, CU_DEVICE_INVALID, CU_DEVICE_INVALID, CU_DEVICE_INVALID]);
        ok! {
            cuMemAdvise(managed, PART, CU_MEM_ADVISE_SET_READ_MOSTLY, 0),
            cuMemAdvise(managed, PART, CU_MEM_ADVISE_SET_PREFERRED_LOCATION, CU_DEVICE_CPU),
            cuMemAdvise(managed, 2 * PART, CU_MEM_ADVISE_SET_ACCESSED_BY, 0),
            cuMemPrefetchAsync(managed, PART, 0, DEFAULT),
            cuStreamAttachMemAsync(new_stream(), managed, 0, CU_MEM_ATTACH_SINGLE),
            cuCtxSynchronize(),
        }
        expect!(all(PART), [1, CU_DEVICE_CPU, 0, 0]);
        expect!(all(2 * PART), [0, CU_DEVICE_INVALID, 0, CU_DEVICE_INVALID]);
        statuses! {
            cuMemPrefetchAsync(zeroed(64), 64, 0, DEFAULT) => CUDA_ERROR_INVALID_VALUE,
            cuMemAdvise(managed, PART, CU_MEM_ADVISE_SET_ACCESSED_BY, 99) => CUDA_ERROR_INVALID_DEVICE,
        }
    });
}

#[test]
fn an_allocation_may_exceed_four_gibibytes() {
    fresh(|| {
        let (add, huge): (_, u64) = (kernel("add"), get!(cuMemAlloc_v2(_, 5 << 30)));
        let places = [huge, huge + (4 << 30), huge + (5 << 30) - 4];
        for (address, value) in places.into_iter().zip(1..) {
            ok!(cuMemsetD32_v2(address, 100, 1));
            apply(add, DEFAULT, address, value);
        }
        expect!(places.map(word), [101, 102, 103]);
    });
}

#[test]
fn physical_memory_maps_into_reserved_addresses() {
    fresh(|| {
        let location = pools::device_location();
        let properties = CUmemAllocationProp { type_: CU_MEM_ALLOCATION_TYPE_PINNED, location, ..Default::default() };
        let page: usize = get!(cuMemGetAllocationGranularity(_, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
        let [first, second]: [u64; 2] = [0; 2].map(|_| get!(cuMemCreate(_, page, &properties, 0)));
        let base: u64 = get!(cuMemAddressReserve(_, 4 * page, 4 * page, 0, 0));
        let [_, next, alias] = [0, 1, 2].map(|index| base + (index * page) as u64);
        expect!(base % (4 * page as u64), 0);
        ok!(cuMemMap(base, page, 0, first, 0), cuMemMap(next, page, 0, second, 0), cuMemMap(alias, page, 0, first, 0));
        expect!(get!(cuMemGetAccess(_, &location, base)), 0);
        statuses! {
            cuMemCreate(unused(), 1000, &properties, 0) => CUDA_ERROR_INVALID_VALUE,
            cuMemMap(base, page, 0, second, 0) => CUDA_ERROR_INVALID_VALUE,
            cuMemsetD8_v2(base, 0, 4) => CUDA_ERROR_INVALID_VALUE,
            cuMemAddressFree(base, 4 * page) => CUDA_ERROR_INVALID_VALUE,
            cuMemFree_v2(base) => CUDA_ERROR_INVALID_VALUE,
        }
        let access = CUmemAccessDesc { location, flags: CU_MEM_ACCESS_FLAGS_PROT_READWRITE };
        ok!(cuMemSetAccess(base, 3 * page, &access, 1), cuMemRelease(first), cuMemRelease(second));
        expect!(get!(cuMemGetAccess(_, &location, next)), 3);

        ok!(cuMemsetD32_v2(base, 9, page / 4 + 1));
        apply(kernel("add"), DEFAULT, alias, 1);
        expect!((word(base), words(next - 4)), (10, [9, 9]));
        let retained: u64 = get!(cuMemRetainAllocationHandle(_, next as _));
        expect!(retained, second);
        ok!(cuMemUnmap(base, 3 * page), cuMemMap(base, page, 0, retained, 0), cuMemSetAccess(base, page, &access, 1));
        expect!(word(base), 9);
        ok!(cuMemUnmap(base, page), cuMemRelease(retained), cuMemAddressFree(base, 4 * page));
    });
}

#[test]
fn managed_memory_lies_with_the_host_on_the_cpu() {
    if ours() {
        started(Isolated::default().env("ZLUDA_DEVICE", "cpu").env("ZLUDA_CPU_STRICT", ""), || {
            let (managed, mut places) = (get!(cuMemAllocManaged(_, 9000, 1)), [CUmemLocation::default(); 4]);
            statuses! {
                cuMemGetLocationInfo(managed, 9000, 4096, 0, places.as_mut_ptr()) => CUDA_SUCCESS,
                cuMemGetLocationInfo(managed, 9000, 0, 0, places.as_mut_ptr()) => CUDA_ERROR_INVALID_VALUE,
                cuMemGetLocationInfo(zeroed(8), 8, 8, 0, places.as_mut_ptr()) => CUDA_ERROR_INVALID_VALUE,
            }
            expect!(places.map(|place| place.type_ == CU_MEM_LOCATION_TYPE_HOST), [true, true, true, false]);
        });
    }
}
