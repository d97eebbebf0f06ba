//! Launches: shapes, arguments and occupancy.

use super::*;

#[test]
fn shapes_are_checked() {
    fresh(|| {
        let (add, share, address) = (kernel("add"), kernel("share"), zeroed(4));
        let illegal = [
            [[0, 1, 1], ONE],
            [[1, 65536, 1], ONE],
            [[1 << 31, 1, 1], ONE],
            [ONE, [1025, 1, 1]],
            [ONE, [1, 1, 65]],
            [ONE, [32, 33, 1]],
        ];
        expect!(
            illegal.map(|shape| launch(add, shape, 0, DEFAULT, &[&address, &1_u32])),
            [CUDA_ERROR_INVALID_VALUE; 6]
        );
        expect!(launch(share, [ONE, [65, 1, 1]], 0, DEFAULT, &[&address]), CUDA_ERROR_INVALID_VALUE);
        expect!(launch(CUfunction(0), [ONE, ONE], 0, DEFAULT, &[]), CUDA_ERROR_INVALID_HANDLE);
        statuses!(cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, DEFAULT, null_mut(), null_mut()) => CUDA_ERROR_INVALID_VALUE);
        expect!(
            (launch(add, [[3, 2, 2], [16, 8, 8]], 0, DEFAULT, &[&address, &1_u32]), word(address)),
            (CUDA_SUCCESS, 12288)
        );
    });
}

#[test]
fn one_kernel_takes_any_number_of_block_shapes() {
    fresh(|| {
        let (add, address) = (kernel("add"), zeroed(4));
        (1..=20).for_each(|width| {
            expect!(launch(add, [ONE, [width, 2, 1]], 0, DEFAULT, &[&address, &1_u32]), CUDA_SUCCESS)
        });
        expect!(word(address), 420);
    });
}

#[test]
fn grids_reach_their_limits() {
    fresh(|| {
        let (corner, address) = (kernel("corner"), zeroed(12));
        for grid in [[i32::MAX as u32, 1, 1], [1, 65535, 3], [2, 1, 65535]] {
            expect!(
                (launch(corner, [grid, ONE], 0, DEFAULT, &[&address]), words(address)),
                (CUDA_SUCCESS, grid.map(|size| size - 1))
            );
        }
    });
}

#[test]
fn more_shared_memory_has_to_be_asked_for() {
    fresh(|| {
        let (share, address) = (kernel("share"), zeroed(4));
        let most = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) - 256;
        let run = |bytes: i32| {
            (launch(share, [ONE, ONE], bytes as u32, DEFAULT, &[&address]) == CUDA_SUCCESS).then(|| word(address))
        };
        expect!([40000, 48896, 48897].map(run), [Some(40001), Some(48897), None]);
        ok!(cuFuncSetAttribute(share, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most));
        expect!([most, most + 1].map(run), [Some(most as u32 + 1), None]);
    });
}

#[test]
fn arguments_come_singly_or_packed() {
    fresh(|| {
        let (unpack, [first, second, third]) = (kernel("unpack"), [20; 3].map(zeroed));
        expect!(
            launch(unpack, [ONE, ONE], 0, DEFAULT, &[&200_u8, &(5_u64 << 32 | 4), &60000_u16, &[77, first]]),
            CUDA_SUCCESS
        );
        let (mut packed, mut size) = ([200, 5 << 32 | 4, 60000, 0, 77, second], 48_usize);
        let mut extra = [1 as _, pointer(&mut packed), 2 as _, pointer(&mut size), null_mut()];
        ok!(cuLaunchKernel(unpack, 1, 1, 1, 1, 1, 1, 0, DEFAULT, null_mut(), extra.as_mut_ptr()));

        let mut priority = CUlaunchAttribute { id: CU_LAUNCH_ATTRIBUTE_PRIORITY, ..Default::default() };
        let mut config =
            CUlaunchConfig { attrs: &mut priority, numAttrs: 1, hStream: new_stream(), ..Default::default() };
        [config.gridDimX, config.gridDimY, config.gridDimZ, config.blockDimX, config.blockDimY, config.blockDimZ] =
            [1; 6];
        packed[5] = third;
        extra[1] = pointer(&mut packed);
        ok!(cuLaunchKernelEx(&config, unpack, null_mut(), extra.as_mut_ptr()));
        expect!([first, second, third].map(words), [[200, 60000, 4, 5, 77]; 3]);
    });
}

/// A kernel that adds an array of `count` words, passed by value, to a word.
pub fn summing_kernel(count: usize) -> CUfunction {
    let ptx = format!(
        ".version 8.1\n.target sm_75\n.address_size 64
        .entry sum(.param .u64 word, .param .align 4 .b8 values[{bytes}]) {{
            .reg .b64 %p, %q; .reg .b32 %i, %v; .reg .pred %more;
            ld.param.u64 %p, [word]; mov.u64 %q, values; mov.u32 %i, 0;
        next:
            ld.param.u32 %v, [%q]; red.add.u32 [%p], %v;
            add.u64 %q, %q, 4; add.u32 %i, %i, 1; setp.lt.u32 %more, %i, {count}; @%more bra next;
        }}",
        bytes = 4 * count
    );
    function(load(&ptx), "sum")
}

pub fn sum(kernel: CUfunction, mut address: u64, count: usize, value: u32) -> CUresult {
    let mut values = vec![value; count];
    let mut arguments = [pointer(&mut address), pointer(&mut values[..])];
    call!(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, DEFAULT, arguments.as_mut_ptr(), null_mut()))
}

#[test]
fn large_parameter_blocks_belong_to_their_launch() {
    fresh(|| {
        for count in [1000, 8000] {
            let (kernel, address) = (summing_kernel(count), zeroed(4));
            (1..=10).for_each(|value| expect!(sum(kernel, address, count, value), CUDA_SUCCESS));
            expect!(word(address), 55 * count as u32);
        }
    });
}

#[test]
fn all_the_blocks_that_occupancy_promises_run_at_once() {
    fresh(|| {
        let (meet, share, address) = (kernel("meet"), kernel("share"), zeroed(4));
        let resident =
            |kernel, threads, shared| get!(cuOccupancyMaxActiveBlocksPerMultiprocessor(_, kernel, threads, shared));
        let blocks = (resident(meet, 1, 0) * attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)) as u32;
        let mut arguments = addresses(&[&address]);
        statuses! {
            cuLaunchCooperativeKernel(meet, blocks + 1, 1, 1, 1, 1, 1, 0, DEFAULT, arguments.as_mut_ptr()) => CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
            cuLaunchCooperativeKernel(meet, blocks, 1, 1, 1, 1, 1, 0, DEFAULT, arguments.as_mut_ptr()) => CUDA_SUCCESS,
            cuOccupancyMaxActiveBlocksPerMultiprocessor(unused(), meet, 0, 0) => CUDA_ERROR_INVALID_VALUE,
        }
        expect!(eventually(|| call!(cuStreamQuery(DEFAULT)) == CUDA_SUCCESS), true);
        expect!(word(address), blocks);

        expect!([resident(meet, 2048, 0), resident(share, 64, 1 << 20)], [0, 0]);
        let (mut grid, mut block) = (0, 0);
        ok!(cuOccupancyMaxPotentialBlockSize(&mut grid, &mut block, share, None, 0, 0));
        expect!((block, grid), (64, resident(share, 64, 0) * attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)));
    });
}

#[test]
fn blocking_launches_report_their_own_failure() {
    started(Isolated::default().env("CUDA_LAUNCH_BLOCKING", "1"), || {
        expect!(launch(kernel("fail"), [ONE, ONE], 0, new_stream(), &[]), CUDA_ERROR_LAUNCH_FAILED);
    });
}

#[test]
fn a_launch_can_be_put_together_call_by_call() {
    fresh(|| {
        let (add, mut address) = (kernel("add"), zeroed(4));
        ok! {
            cuFuncSetBlockShape(add, 4, 2, 1),
            cuFuncSetSharedSize(add, 0),
            cuParamSetv(add, 0, pointer(&mut address), 8),
            cuParamSeti(add, 8, 10),
            cuParamSetSize(add, 12),
            cuLaunchGrid(add, 3, 2),
            cuParamSeti(add, 8, 1),
            cuLaunch(add),
        }
        expect!(word(address), 488);
    });
}

#[test]
fn the_device_runtime_synchronises_a_grid() {
    // In each of three rounds every thread adds one, and then adds up what it sees.
    const ROUNDS: &str = ".extern .func (.param .b64 h) cudaCGGetIntrinsicHandle(.param .b32 scope);
        .extern .func (.param .b32 status) cudaCGSynchronize(.param .b64 h, .param .b32 flags);
        .entry rounds(.param .u64 out) { .reg .b32 %r<3>; .reg .b64 %out, %grid; .reg .pred %p;
        ld.param.u64 %out, [out]; mov.u32 %r0, 0; mov.u32 %r1, 1; call (%grid), cudaCGGetIntrinsicHandle, (%r1);
        again: red.global.add.u32 [%out], 1; mov.u32 %r1, 0; call (%r2), cudaCGSynchronize, (%grid, %r1);
        ld.global.u32 %r2, [%out]; red.global.add.u32 [%out+4], %r2; call (%r2), cudaCGSynchronize, (%grid, %r1);
        add.u32 %r0, %r0, 1; setp.lt.u32 %p, %r0, 3; @%p bra again; ret; }";
    // NVIDIA's driver needs the device runtime's library linked in.
    if ours() {
        fresh(|| {
            let (rounds, out) = (function(load(&format!("{HEADER}{ROUNDS}")), "rounds"), zeroed(8));
            let blocks = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) as u32;
            ok!(cuLaunchCooperativeKernel(rounds, 1, blocks, 1, 70, 1, 1, 0, DEFAULT, addresses(&[&out]).as_mut_ptr()));
            let threads = 70 * blocks;
            expect!(words(out), [3 * threads, 6 * threads * threads]);
        });
    }
}

#[test]
fn a_multi_device_launch_takes_one_device() {
    fresh(|| {
        let (address, stream) = (zeroed(4), new_stream());
        let mut arguments = addresses(&[&address]);
        let mut one = CUDA_LAUNCH_PARAMS { function: kernel("meet"), hStream: stream, ..Default::default() };
        [one.gridDimX, one.gridDimY, one.gridDimZ, one.blockDimX, one.blockDimY, one.blockDimZ] = [1; 6];
        one.kernelParams = arguments.as_mut_ptr();
        statuses! {
            cuLaunchCooperativeKernelMultiDevice(&mut one, 0, 0) => CUDA_ERROR_INVALID_VALUE,
            cuLaunchCooperativeKernelMultiDevice(&mut one, 1, 4) => CUDA_ERROR_INVALID_VALUE,
            cuLaunchCooperativeKernelMultiDevice(&mut CUDA_LAUNCH_PARAMS { hStream: DEFAULT, ..one }, 1, 0) => CUDA_ERROR_INVALID_HANDLE,
            cuLaunchCooperativeKernelMultiDevice(&mut one, 1, 0) => CUDA_SUCCESS,
        }
        expect!(word(address), 1);
    });
}

#[test]
fn a_block_is_a_cluster_of_one() {
    fresh(|| {
        let (add, mut size) =
            (kernel("add"), CUlaunchAttribute { id: CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, ..Default::default() });
        [size.value.clusterDim.x, size.value.clusterDim.y, size.value.clusterDim.z] = ONE;
        let mut config = CUlaunchConfig { attrs: &mut size, numAttrs: 1, ..Default::default() };
        [config.gridDimX, config.gridDimY, config.gridDimZ] = ONE;
        [config.blockDimX, config.blockDimY, config.blockDimZ] = [1024, 1, 1];
        let blocks = get!(cuOccupancyMaxActiveBlocksPerMultiprocessor(_, add, 1024, 0));
        expect!(
            get!(cuOccupancyMaxActiveClusters(_, add, &config)),
            blocks * attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
        );
        let largest: i32 = get!(cuOccupancyMaxPotentialClusterSize(_, add, &config));
        expect!(largest > 1, attribute(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) == 1);
        config.numAttrs = 0;
        statuses!(cuOccupancyMaxActiveClusters(unused(), add, &config) => CUDA_SUCCESS);
    });
}

#[test]
fn a_launch_that_we_cannot_run_also_fails_the_next_wait_for_results() {
    if !ours() {
        return;
    }
    fresh(|| {
        let lacking = function(load(&format!("{HEADER}.entry lacking() {{ wgmma.fence.sync.aligned; }}")), "lacking");
        let (add, address, stream, event) = (kernel("add"), zeroed(4), new_stream(), new_event());
        // What a library does before it launches, and which harms nothing.
        ok!(cuFuncSetAttribute(lacking, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 1024));
        expect!(get!(cuOccupancyMaxActiveBlocksPerMultiprocessor(_, lacking, 32, 0)) > 0_i32, true);
        ok!(cuFuncGetAttribute(unused(), CU_FUNC_ATTRIBUTE_PTX_VERSION, lacking), cuCtxSynchronize());
        let waits: [&dyn Fn() -> CUresult; 6] = [
            &|| call!(cuCtxSynchronize()),
            &|| call!(cuStreamSynchronize(stream)),
            &|| call!(cuStreamQuery(stream)),
            &|| call!(cuEventSynchronize(event)),
            &|| call!(cuMemcpyDtoH_v2(unused::<u32>().cast(), address, 4)),
            &|| call!(cuMemcpyDtoHAsync_v2(unused::<u32>().cast(), address, 4, DEFAULT)),
        ];
        for (index, wait) in waits.iter().enumerate() {
            expect!(launch(lacking, [ONE, ONE], 0, DEFAULT, &[]), CUDA_ERROR_NOT_SUPPORTED);
            apply(add, DEFAULT, address, 1);
            ok!(cuMemFree_v2(get!(cuMemAlloc_v2(_, 4))));
            expect!((index, wait(), wait()), (index, CUDA_ERROR_NOT_SUPPORTED, CUDA_SUCCESS));
        }
        expect!(word(address), 6);
    });
}
