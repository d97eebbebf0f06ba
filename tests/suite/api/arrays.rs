//! Arrays, and texture and surface objects. `programs/textures.cu` samples them.

use super::*;

pub fn shape([width, height, depth]: [usize; 3], flags: u32) -> CUDA_ARRAY3D_DESCRIPTOR {
    let format = CU_AD_FORMAT_UNSIGNED_INT8;
    CUDA_ARRAY3D_DESCRIPTOR { Width: width, Height: height, Depth: depth, Format: format, NumChannels: 2, Flags: flags }
}

#[test]
fn shapes_are_checked() {
    fresh(|| {
        let (layered, cube) = (CUDA_ARRAY3D_LAYERED, CUDA_ARRAY3D_CUBEMAP);
        for (size, flags) in
            [([8, 0, 0], 0), ([8, 4, 2], 0), ([8, 0, 3], layered), ([4, 4, 6], cube), ([4, 4, 12], layered | cube)]
        {
            let back: CUDA_ARRAY3D_DESCRIPTOR =
                get!(cuArray3DGetDescriptor_v2(_, get!(cuArray3DCreate_v2(_, &shape(size, flags)))));
            expect!(([back.Width, back.Height, back.Depth], back.Flags), (size, flags));
        }
        for (size, flags) in [
            ([0, 0, 0], 0),
            ([8, 0, 3], 0),
            ([8, 4, 0], layered),
            ([4, 5, 6], cube),
            ([4, 4, 7], cube),
            ([1 << 20, 4, 0], 0),
        ] {
            expect!((size, call!(cuArray3DCreate_v2(unused(), &shape(size, flags)))), (size, CUDA_ERROR_INVALID_VALUE));
        }
        let three_channels = CUDA_ARRAY3D_DESCRIPTOR { NumChannels: 3, ..shape([8, 0, 0], 0) };
        statuses!(cuArray3DCreate_v2(unused(), &three_channels) => CUDA_ERROR_INVALID_VALUE);
    });
}

#[test]
fn levels_halve() {
    fresh(|| {
        for (flags, expected) in [(0, [[5, 2, 2], [1, 1, 1]]), (CUDA_ARRAY3D_LAYERED, [[5, 2, 4], [1, 1, 4]])] {
            let array = get!(cuMipmappedArrayCreate(_, &shape([10, 5, 4], flags), 99));
            let size = |level| {
                let it: CUDA_ARRAY3D_DESCRIPTOR =
                    get!(cuArray3DGetDescriptor_v2(_, get!(cuMipmappedArrayGetLevel(_, array, level))));
                [it.Width, it.Height, it.Depth]
            };
            expect!([1, 3].map(size), expected);
            statuses!(cuMipmappedArrayGetLevel(unused(), array, 4) => CUDA_ERROR_INVALID_VALUE, cuMipmappedArrayDestroy(array) => CUDA_SUCCESS);
        }
    });
}

#[test]
fn copies_go_in_and_out() {
    fresh(|| {
        let [first, second]: [CUarray; 2] = [0; 2].map(|_| get!(cuArray3DCreate_v2(_, &shape([8, 0, 0], 0))));
        let (source, block, mut back) = (copies::counting(16), zeroed(4), [0_u8; 6]);
        ok! {
            cuMemcpyHtoA_v2(first, 0, source.as_ptr().cast(), 16),
            cuMemcpyAtoA_v2(second, 2, first, 8, 6),
            cuMemcpyAtoH_v2(pointer(&mut back), second, 2, 6),
            cuMemcpyAtoD_v2(block, first, 12, 4),
        }
        expect!((back, download(block, 4)), ([8, 9, 10, 11, 12, 13], vec![12, 13, 14, 15]));
        ok!(cuMemcpyAtoH_v2(pointer(&mut back), first, 1, 3));
        expect!(back[..3], [1, 2, 3]);
        statuses!(cuMemcpyHtoA_v2(first, 8, source.as_ptr().cast(), 16) => CUDA_ERROR_INVALID_VALUE, cuArrayDestroy(first) => CUDA_SUCCESS);
    });
}

#[test]
fn objects_give_their_descriptions_back() {
    fresh(|| {
        let mut resource = CUDA_RESOURCE_DESC { resType: CU_RESOURCE_TYPE_ARRAY, ..Default::default() };
        resource.res.array.hArray = get!(cuArray3DCreate_v2(_, &shape([8, 8, 0], CUDA_ARRAY3D_SURFACE_LDST)));
        let sampling = CUDA_TEXTURE_DESC { filterMode: CU_TR_FILTER_MODE_LINEAR, ..Default::default() };
        let (texture, surface) =
            (get!(cuTexObjectCreate(_, &resource, &sampling, null())), get!(cuSurfObjectCreate(_, &resource)));
        let (described, sampled): (CUDA_RESOURCE_DESC, CUDA_TEXTURE_DESC) =
            (get!(cuSurfObjectGetResourceDesc(_, surface)), get!(cuTexObjectGetTextureDesc(_, texture)));
        expect!((described.resType, sampled.filterMode), (CU_RESOURCE_TYPE_ARRAY, CU_TR_FILTER_MODE_LINEAR));
        ok!(cuTexObjectDestroy(texture), cuSurfObjectDestroy(surface));

        resource = CUDA_RESOURCE_DESC { resType: CU_RESOURCE_TYPE_PITCH2D, ..Default::default() };
        let (address, format) = (zeroed(4096), CU_AD_FORMAT_FLOAT);
        for (offset, pitch, status) in
            [(0, 64, CUDA_SUCCESS), (4, 64, CUDA_ERROR_INVALID_VALUE), (0, 36, CUDA_ERROR_INVALID_VALUE)]
        {
            resource.res.pitch2D = CUDA_RESOURCE_DESC_v1_1_4 {
                devPtr: address + offset,
                format,
                numChannels: 1,
                width: 8,
                height: 8,
                pitchInBytes: pitch,
            };
            statuses!(cuTexObjectCreate(unused(), &resource, &sampling, null()) => status);
        }
    });
}

/// The runtime refuses such a texture, but the driver takes it. The values were recorded on an H200.
#[test]
fn the_linear_filter_blends_integers() {
    const SAMPLE: &str = ".entry sample(.param .u64 texture, .param .u64 out) { .reg .b32 %r<7>; .reg .b64 %d<3>;
        ld.param.u64 %d0, [texture]; ld.param.u64 %d1, [out]; mov.u32 %r4, %tid.x; mad.wide.u32 %d2, %r4, 4, %d1;
        cvt.rn.f32.u32 %r5, %r4; fma.rn.f32 %r5, %r5, 0.125, 0.5; mov.f32 %r6, 0.5;
        tex.2d.v4.u32.f32 {%r0, %r1, %r2, %r3}, [%d0, {%r5, %r6}]; st.global.u32 [%d2], %r0; ret; }";
    fresh(|| {
        let (kernel, out) = (function(load(&format!("{HEADER}{SAMPLE}")), "sample"), zeroed(20));
        let cases: [(_, &[u8], [i32; 5]); 4] = [
            (CU_AD_FORMAT_UNSIGNED_INT8, &[10, 201], [10, 34, 58, 82, 106]),
            (CU_AD_FORMAT_SIGNED_INT8, &[-100_i8 as u8, 101], [-100, -75, -50, -25, 1]),
            (CU_AD_FORMAT_UNSIGNED_INT16, &[10, 0, 0x61, 0xea], [10, 7509, 15008, 22507, 30006]),
            (CU_AD_FORMAT_UNSIGNED_INT32, &[10, 0, 0, 0, 0x81, 0x8d, 0x5b], [10, 750008, 1500007, 2250006, 3000005]),
        ];
        for (format, texels, expected) in cases {
            let mut resource = CUDA_RESOURCE_DESC { resType: CU_RESOURCE_TYPE_PITCH2D, ..Default::default() };
            resource.res.pitch2D = CUDA_RESOURCE_DESC_v1_1_4 {
                devPtr: upload(&[texels, &[0; 512]].concat()),
                format,
                numChannels: 1,
                width: 2,
                height: 1,
                pitchInBytes: 512,
            };
            let sampling = CUDA_TEXTURE_DESC {
                filterMode: CU_TR_FILTER_MODE_LINEAR,
                flags: CU_TRSF_READ_AS_INTEGER,
                ..Default::default()
            };
            let texture: u64 = get!(cuTexObjectCreate(_, &resource, &sampling, null()));
            expect!(launch(kernel, [ONE, [5, 1, 1]], 0, DEFAULT, &[&texture, &out]), CUDA_SUCCESS);
            expect!(words(out), expected.map(|value| value as u32));
        }
    });
}

#[test]
fn linear_memory_has_no_border_colour() {
    const FETCH: &str = ".entry fetch(.param .u64 texture, .param .u64 out) { .reg .b32 %r<5>; .reg .b64 %d<3>;
        ld.param.u64 %d0, [texture]; ld.param.u64 %d1, [out]; mov.u32 %r4, %tid.x; mad.wide.u32 %d2, %r4, 4, %d1;
        sub.u32 %r4, %r4, 1; tex.1d.v4.u32.s32 {%r0, %r1, %r2, %r3}, [%d0, {%r4}]; st.global.u32 [%d2], %r0; ret; }";
    fresh(|| {
        let (kernel, out) = (function(load(&format!("{HEADER}{FETCH}")), "fetch"), zeroed(12));
        let mut resource = CUDA_RESOURCE_DESC { resType: CU_RESOURCE_TYPE_LINEAR, ..Default::default() };
        let (texels, format) = (upload(&[1; 512]), CU_AD_FORMAT_UNSIGNED_INT32);
        let [clamp, border] = [CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_BORDER];
        for (mode, size) in [(clamp, 4), (border, 4), (clamp, 0)] {
            resource.res.linear =
                CUDA_RESOURCE_DESC_v1_1_3 { devPtr: texels, format, numChannels: 1, sizeInBytes: size };
            let sampling = CUDA_TEXTURE_DESC { addressMode: [mode; 3], borderColor: [7.0; 4], ..Default::default() };
            let texture: u64 = get!(cuTexObjectCreate(_, &resource, &sampling, null()));
            expect!(launch(kernel, [ONE, [3, 1, 1]], 0, DEFAULT, &[&texture, &out]), CUDA_SUCCESS);
            // An empty texture is accepted, but NVIDIA's reads are then not bounded.
            if size > 0 {
                expect!((mode, words(out)), (mode, [0, 0x0101_0101, 0]));
            }
        }
    });
}
