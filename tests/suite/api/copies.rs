//! Copies and fills.

use super::*;

pub fn counting(size: usize) -> Vec<u8> {
    (0..size).map(|index| (index % 251) as u8).collect()
}

#[test]
fn ranges_are_checked() {
    fresh(|| {
        let (block, mut host) = (zeroed(64), vec![0_u8; 1 << 22]);
        let (host, invalid) = (pointer(&mut host[..]), CUDA_ERROR_INVALID_VALUE);
        statuses! {
            cuMemcpyHtoD_v2(block, null(), 0) => CUDA_SUCCESS,
            cuMemsetD8_v2(0, 0, 0) => CUDA_SUCCESS,
            cuMemcpyHtoD_v2(block, null(), 4) => invalid,
            cuMemcpyHtoD_v2(block + 60, host, 1 << 22) => invalid,
            cuMemcpyHtoD_v2(block + 60, host, 5) => invalid,
            cuMemcpyDtoH_v2(host, block, 65) => invalid,
            cuMemcpyDtoH_v2(host, 0, 4) => invalid,
            cuMemcpyDtoD_v2(block, block + 32, usize::MAX) => invalid,
            cuMemsetD8_v2(block, 0, 65) => invalid,
            cuMemsetD32_v2(block + 2, 0, 1) => invalid,
            cuMemsetD2D8_v2(block, 32, 0, 8, 3) => invalid,
            cuMemsetD2D8_v2(block, 4, 0, 8, 2) => invalid,
            cuCtxSynchronize() => CUDA_SUCCESS,
        }
    });
}

#[test]
fn fills_touch_only_their_elements() {
    fresh(|| {
        let mut expected = counting(1024);
        let block = upload(&expected);
        ok! {
            cuMemsetD8_v2(block + 1, 0xaa, 3),
            cuMemsetD16_v2(block + 6, 0xbbcc, 2),
            cuMemsetD32Async(block + 12, 0x01020304, 5, DEFAULT),
            cuMemsetD2D8_v2(block + 65, 8, 0xee, 2, 3),
            cuMemsetD2D16Async(block + 128, 32, 0x1122, 3, 7, DEFAULT),
            cuMemcpyDtoD_v2(block + 50, block + 1, 7),
        }
        let mut fill = |start: usize, pitch: usize, pattern: &[u8], count: usize, rows: usize| {
            (0..rows).for_each(|row| {
                expected[start + row * pitch..][..count * pattern.len()].copy_from_slice(&pattern.repeat(count))
            });
        };
        fill(1, 0, &[0xaa], 3, 1);
        fill(6, 0, &[0xcc, 0xbb], 2, 1);
        fill(12, 0, &[4, 3, 2, 1], 5, 1);
        fill(65, 8, &[0xee], 2, 3);
        fill(128, 32, &[0x22, 0x11], 3, 7);
        expected.copy_within(1..8, 50);
        expect!(download(block, 1024), expected);
    });
}

#[test]
fn boxes_move_between_pitches() {
    fresh(|| {
        let (source, block) = (counting(16 * 8 * 4), zeroed(32 * 6 * 5));
        let mut copy = CUDA_MEMCPY3D { WidthInBytes: 5, Height: 3, Depth: 2, ..Default::default() };
        (copy.srcMemoryType, copy.srcHost, copy.srcPitch, copy.srcHeight) =
            (CU_MEMORYTYPE_HOST, source.as_ptr().cast(), 16, 8);
        (copy.dstMemoryType, copy.dstDevice, copy.dstPitch, copy.dstHeight) = (CU_MEMORYTYPE_DEVICE, block, 32, 6);
        [copy.srcXInBytes, copy.srcY, copy.srcZ, copy.dstXInBytes, copy.dstY, copy.dstZ] = [1, 2, 1, 7, 3, 3];
        let mut expected = vec![0; 32 * 6 * 5];
        for (z, y) in (0..2).flat_map(|z| (0..3).map(move |y| (z, y))) {
            expected[((3 + z) * 6 + 3 + y) * 32 + 7..][..5]
                .copy_from_slice(&source[((1 + z) * 8 + 2 + y) * 16 + 1..][..5]);
        }
        ok!(cuMemcpy3DAsync_v2(&copy, new_stream()));
        expect!(download(block, expected.len()), expected);
        statuses! {
            cuMemcpy3D_v2(&copy) => CUDA_SUCCESS,
            cuMemcpy3D_v2(&CUDA_MEMCPY3D { dstZ: 4, ..copy }) => CUDA_ERROR_INVALID_VALUE,
            cuMemcpy3D_v2(&CUDA_MEMCPY3D { srcPitch: 4, ..copy }) => CUDA_ERROR_INVALID_VALUE,
            cuMemcpy3D_v2(&CUDA_MEMCPY3D { srcMemoryType: CUmemorytype(9), ..copy }) => CUDA_ERROR_INVALID_VALUE,
        }

        let mut rows = [0_u8; 15];
        let mut back = CUDA_MEMCPY2D { WidthInBytes: 5, Height: 3, srcXInBytes: 7, srcY: 21, ..Default::default() };
        (back.srcMemoryType, back.srcDevice, back.srcPitch) = (CU_MEMORYTYPE_UNIFIED, block, 32);
        (back.dstMemoryType, back.dstHost, back.dstPitch) = (CU_MEMORYTYPE_HOST, pointer(&mut rows), 5);
        ok!(cuMemcpy2DUnaligned_v2(&back));
        expect!(rows.to_vec(), [161, 177, 193].map(|start| &source[start..start + 5]).concat());
    });
}

#[test]
fn pageable_memory_is_free_again_on_return() {
    fresh(|| {
        for size in [64, 1 << 20] {
            let (block, stream, mut host) = (zeroed(size), new_stream(), vec![1_u8; size]);
            on_host(stream, || thread::sleep(Duration::from_millis(50)));
            ok!(cuMemcpyHtoDAsync_v2(block, host.as_ptr().cast(), size, stream));
            host.fill(2);
            ok!(cuMemcpyDtoHAsync_v2(pointer(&mut host[..]), block, size, stream));
            expect!(host.iter().all(|&byte| byte == 1), true);
        }
    });
}

#[test]
fn pinned_copies_wait_their_turn() {
    fresh(|| {
        let (block, stream, pinned): (_, _, *mut c_void) = (zeroed(4), new_stream(), get!(cuMemAllocHost_v2(_, 8)));
        let [source, target] = [pinned as u64, pinned as u64 + 4];
        [source, target].iter().for_each(|&address| host_word(address).store(1, SeqCst));
        let gate = Gate::on(stream);
        ok!(cuMemcpyAsync(block, source, 4, stream), cuMemcpyAsync(target, block, 4, stream));
        host_word(source).store(2, SeqCst);
        expect!(host_word(target).load(SeqCst), 1);
        gate.open();
        ok!(cuStreamSynchronize(stream));
        expect!(host_word(target).load(SeqCst), 2);
    });
}

#[test]
fn a_batch_copies_each_range() {
    fresh(|| {
        let (source, target, stream) = (upload(&counting(16)), zeroed(8), new_stream());
        let mut attributes =
            CUmemcpyAttributes { srcAccessOrder: CU_MEMCPY_SRC_ACCESS_ORDER_STREAM, ..Default::default() };
        let (mut to, mut from, mut sizes) = ([target, target + 5], [source + 8, source + 1], [4, 3]);
        ok!(cuMemcpyBatchAsync_v2(
            to.as_mut_ptr(),
            from.as_mut_ptr(),
            sizes.as_mut_ptr(),
            2,
            &mut attributes,
            &mut 0,
            1,
            stream
        ));
        expect!(download(target, 8), [8, 9, 10, 11, 0, 1, 2, 3]);
    });
}
