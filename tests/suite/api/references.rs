//! Texture and surface references.

use super::*;

const READERS: &str = ".global .texref line; .global .texref picture; .global .surfref canvas;
.entry fetch(.param .u64 out, .param .u32 index) {
    .reg .b64 %p; .reg .b32 %i, %r<4>;
    ld.param.u64 %p, [out]; ld.param.u32 %i, [index];
    tex.1d.v4.u32.s32 {%r0, %r1, %r2, %r3}, [line, {%i}]; st.u32 [%p], %r0;
}
.entry sample(.param .u64 out, .param .f32 x) {
    .reg .b64 %p, %handle; .reg .f32 %x, %f<4>;
    ld.param.u64 %p, [out]; ld.param.f32 %x, [x]; mov.u64 %handle, picture;
    tex.2d.v4.f32.f32 {%f0, %f1, %f2, %f3}, [%handle, {%x, 0f3F000000}]; st.f32 [%p], %f0;
}
.entry paint(.param .u64 out, .param .u32 value) {
    .reg .b64 %p; .reg .b32 %v;
    ld.param.u64 %p, [out]; ld.param.u32 %v, [value];
    sust.b.2d.b32.trap [canvas, {4, 0}], {%v}; suq.width.b32 %v, [canvas]; st.u32 [%p], %v;
}";

fn readers() -> CUmodule {
    load(&format!("{HEADER}{READERS}"))
}

fn texture(module: CUmodule, name: &CStr) -> CUtexref {
    get!(cuModuleGetTexRef(_, module, name.as_ptr()))
}

#[test]
fn a_launch_keeps_the_binding_of_its_time() {
    fresh(|| {
        let (module, out, streams) = (readers(), zeroed(12), [0; 2].map(|_| new_stream()));
        let (line, fetch) = (texture(module, c"line"), function(module, "fetch"));
        let [first, second] = [[1, 2, 3, 4], [5, 6, 7, 8]].map(|bytes| upload(&bytes));
        ok!(cuTexRefSetFormat(line, CU_AD_FORMAT_UNSIGNED_INT8, 1), cuTexRefSetFlags(line, CU_TRSF_READ_AS_INTEGER));
        ok!(cuTexRefSetAddress_v2(null_mut(), line, first, 4));
        apply(fetch, DEFAULT, out, 0);
        expect!(word(out), 1);

        let gate = Gate::on(streams[0]);
        apply(fetch, streams[0], out, 2);
        let offset: usize = get!(cuTexRefSetAddress_v2(_, line, second + 1, 3));
        apply(fetch, streams[1], out + 4, offset as u32 + 1);
        apply(fetch, streams[1], out + 8, 4000);
        gate.open();
        expect!((offset, words(out)), (1, [3, 7, 0]));
    });
}

#[test]
fn references_sample_and_write_arrays() {
    fresh(|| {
        let (module, out) = (readers(), zeroed(4));
        let (picture, canvas) = (texture(module, c"picture"), get!(cuModuleGetSurfRef(_, module, c"canvas".as_ptr())));
        let (format, flags) = (CU_AD_FORMAT_FLOAT, CUDA_ARRAY3D_SURFACE_LDST);
        let shape =
            CUDA_ARRAY3D_DESCRIPTOR { Width: 2, Height: 1, Depth: 0, Format: format, NumChannels: 1, Flags: flags };
        let array: CUarray = get!(cuArray3DCreate_v2(_, &shape));
        let sample = |x: f32| {
            apply(function(module, "sample"), DEFAULT, out, x.to_bits());
            f32::from_bits(word(out))
        };
        ok! {
            cuMemcpyHtoA_v2(array, 0, pointer(&mut [1_f32, 3.0]), 8),
            cuTexRefSetArray(picture, array, CU_TRSA_OVERRIDE_FORMAT),
            cuSurfRefSetArray(canvas, array, 0),
        }
        expect!([0.5, 1.25, 9.0].map(sample), [1.0, 3.0, 3.0]);
        ok!(cuTexRefSetFilterMode(picture, CU_TR_FILTER_MODE_LINEAR));
        expect!(sample(1.0), 2.0);
        apply(function(module, "paint"), DEFAULT, out, 7_f32.to_bits());
        expect!((word(out), sample(1.0)), (2, 4.0));
        expect!([get!(cuTexRefGetArray(_, picture)), get!(cuSurfRefGetArray(_, canvas))], [array; 2]);

        let rows = upload(&[10_f32, 20.0].map(f32::to_le_bytes).repeat(4).concat());
        let shape = CUDA_ARRAY_DESCRIPTOR { Width: 2, Height: 1, Format: format, NumChannels: 1 };
        ok! {
            cuTexRefSetAddress2D_v3(picture, &shape, rows, 32),
            cuTexRefSetFilterMode(picture, CU_TR_FILTER_MODE_POINT),
            cuTexRefSetFlags(picture, CU_TRSF_NORMALIZED_COORDINATES),
            cuTexRefSetAddressMode(picture, 0, CU_TR_ADDRESS_MODE_WRAP),
        }
        expect!(([0.75, 1.25].map(sample), get!(cuTexRefGetAddress_v2(_, picture))), ([20.0, 10.0], rows));
        statuses! {
            cuTexRefGetArray(unused(), picture) => CUDA_ERROR_INVALID_VALUE,
            cuTexRefSetAddress2D_v3(picture, &shape, rows + 4, 32) => CUDA_ERROR_INVALID_VALUE,
            cuSurfRefSetArray(canvas, get!(cuArrayCreate_v2(_, &shape)), 0) => CUDA_ERROR_INVALID_VALUE,
        }
    });
}

#[test]
fn references_give_their_state_back() {
    fresh(|| {
        let (module, own): (_, CUtexref) = (readers(), get!(cuTexRefCreate(_)));
        let (line, mut colour, mut clamp, mut channels) = (texture(module, c"line"), [0.25_f32; 4], [0.0; 2], 0);
        let state = |channels: &mut i32| {
            let modes = (get!(cuTexRefGetAddressMode(_, line, 1)), get!(cuTexRefGetFilterMode(_, line)));
            (modes, get!(cuTexRefGetFlags(_, line)), get!(cuTexRefGetFormat(_, channels, line)), *channels)
        };
        expect!(state(&mut channels), ((CU_TR_ADDRESS_MODE_CLAMP, CU_TR_FILTER_MODE_POINT), 0, CU_AD_FORMAT_FLOAT, 1));
        ok! {
            cuTexRefSetAddressMode(line, 1, CU_TR_ADDRESS_MODE_BORDER),
            cuTexRefSetFormat(line, CU_AD_FORMAT_HALF, 2),
            cuTexRefSetFlags(line, CU_TRSF_NORMALIZED_COORDINATES),
            cuTexRefSetBorderColor(line, [1.0; 4].as_mut_ptr()),
            cuTexRefSetMipmapLevelClamp(line, 1.0, 2.0),
            cuTexRefSetMipmapLevelBias(line, 0.5),
            cuTexRefSetMaxAnisotropy(line, 4),
            cuTexRefGetBorderColor(colour.as_mut_ptr(), line),
            cuTexRefGetMipmapLevelClamp(&raw mut clamp[0], &raw mut clamp[1], line),
        }
        expect!(state(&mut channels), ((CU_TR_ADDRESS_MODE_BORDER, CU_TR_FILTER_MODE_POINT), 2, CU_AD_FORMAT_HALF, 2));
        expect!((colour, clamp), ([1.0; 4], [1.0, 2.0]));
        expect!((get!(cuTexRefGetMipmapLevelBias(_, line)), get!(cuTexRefGetMaxAnisotropy(_, line))), (0.5, 4));
        expect!(texture(module, c"line"), line);
        statuses! {
            cuModuleGetTexRef(unused(), module, c"canvas".as_ptr()) => CUDA_ERROR_NOT_FOUND,
            cuModuleGetSurfRef(unused(), module, c"line".as_ptr()) => CUDA_ERROR_NOT_FOUND,
            cuTexRefGetAddress_v2(unused(), line) => CUDA_ERROR_INVALID_VALUE,
            cuTexRefSetAddressMode(line, 3, CU_TR_ADDRESS_MODE_WRAP) => CUDA_ERROR_INVALID_VALUE,
            cuTexRefSetFormat(line, CU_AD_FORMAT_FLOAT, 3) => CUDA_ERROR_INVALID_VALUE,
            cuTexRefSetFilterMode(CUtexref(0), CU_TR_FILTER_MODE_POINT) => CUDA_ERROR_INVALID_HANDLE,
            cuParamSetTexRef(function(module, "fetch"), CU_PARAM_TR_DEFAULT, line) => CUDA_ERROR_INVALID_VALUE,
            cuTexRefDestroy(own) => CUDA_SUCCESS,
        }
    });
}
