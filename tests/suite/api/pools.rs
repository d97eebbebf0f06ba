//! Stream-ordered allocation.

use super::*;

pub fn device_location() -> CUmemLocation {
    CUmemLocation { type_: CU_MEM_LOCATION_TYPE_DEVICE, ..Default::default() }
}

pub fn properties() -> CUmemPoolProps {
    CUmemPoolProps { allocType: CU_MEM_ALLOCATION_TYPE_PINNED, location: device_location(), ..Default::default() }
}

fn gauge(pool: CUmemoryPool, which: CUmemPool_attribute) -> u64 {
    let mut value = 0;
    ok!(cuMemPoolGetAttribute(pool, which, pointer(&mut value)));
    value
}

#[test]
fn a_stream_reuses_what_it_freed_and_others_wait_their_turn() {
    fresh(|| {
        let (add, results, [stream, other]) = (kernel("add"), zeroed(8), [0; 2].map(|_| new_stream()));
        apply(add, stream, results, 0);
        let first: u64 = get!(cuMemAllocAsync(_, 4096, stream));
        let gate = Gate::on(stream);
        ok!(
            cuMemsetD32Async(first, 1, 1, stream),
            cuMemcpyDtoDAsync_v2(results, first, 4, stream),
            cuMemFreeAsync(first, stream)
        );
        let again: u64 = get!(cuMemAllocAsync(_, 4096, stream));
        expect!(again, first);
        ok!(
            cuMemsetD32Async(again, 2, 1, stream),
            cuMemcpyDtoDAsync_v2(results + 4, again, 4, stream),
            cuMemFreeAsync(again, stream)
        );
        let elsewhere: u64 = get!(cuMemAllocAsync(_, 4096, other));
        ok!(cuMemsetD32Async(elsewhere, 3, 1, other));
        gate.open();
        expect!((words(results), word(elsewhere)), ([1, 2], 3));
        statuses! {
            cuMemFree_v2(elsewhere) => CUDA_SUCCESS,
            cuMemFreeAsync(elsewhere, other) => CUDA_ERROR_INVALID_VALUE,
            cuMemFreeAsync(zeroed(4), other) => CUDA_SUCCESS,
            cuMemAllocAsync(unused(), 1 << 46, other) => CUDA_ERROR_OUT_OF_MEMORY,
        }
    });
}

#[test]
fn a_pool_counts_and_keeps_memory_up_to_its_threshold() {
    fresh(|| {
        const SIZE: u64 = 1 << 20;
        let (pool, stream): (CUmemoryPool, _) = (get!(cuMemPoolCreate(_, &properties())), new_stream());
        let default = get!(cuDeviceGetDefaultMemPool(_, 0));
        ok!(cuDeviceSetMemPool(0, pool));
        for mut threshold in [0, u64::MAX] {
            ok!(cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, pointer(&mut threshold)));
            let (address, mut owner) = (get!(cuMemAllocAsync(_, SIZE as usize, stream)), CUmemoryPool(0));
            ok!(cuPointerGetAttribute(pointer(&mut owner), CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, address));
            expect!((owner, gauge(pool, CU_MEMPOOL_ATTR_USED_MEM_CURRENT)), (pool, SIZE));
            ok!(cuMemFreeAsync(address, stream), cuStreamSynchronize(stream));
            expect!(
                [CU_MEMPOOL_ATTR_USED_MEM_CURRENT, CU_MEMPOOL_ATTR_USED_MEM_HIGH].map(|which| gauge(pool, which)),
                [0, SIZE]
            );
            expect!(gauge(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT) >= SIZE, threshold > 0);
        }
        ok!(cuMemPoolTrimTo(pool, 0));
        expect!(gauge(pool, CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT), 0);
        expect!(get!(cuMemPoolGetAccess(_, pool, &mut device_location())), CU_MEM_ACCESS_FLAGS_PROT_READWRITE);

        let survivor = get!(cuMemAllocFromPoolAsync(_, 4, pool, stream));
        ok!(cuMemPoolDestroy(pool), cuMemsetD32Async(survivor, 6, 1, stream));
        expect!((word(survivor), get!(cuDeviceGetMemPool(_, 0))), (6, default));
        statuses!(cuMemFreeAsync(survivor, stream) => CUDA_SUCCESS, cuMemPoolDestroy(default) => CUDA_ERROR_INVALID_VALUE);
    });
}
