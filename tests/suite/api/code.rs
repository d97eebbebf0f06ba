//! Modules, libraries and linking.

use super::*;
use toolchain::cuda::Nvcc;

fn try_load(ptx: &str) -> CUresult {
    call!(cuModuleLoadData(unused(), text(ptx).as_ptr().cast()))
}

fn variable(module: CUmodule, name: &str) -> u64 {
    get!(cuModuleGetGlobal_v2(_, null_mut(), module, text(name).as_ptr()))
}

pub fn library(ptx: &str) -> CUlibrary {
    get!(cuLibraryLoadData(_, text(ptx).as_ptr().cast(), null_mut(), null_mut(), 0, null_mut(), null_mut(), 0))
}

#[test]
fn bad_images_are_refused() {
    fresh(|| {
        expect!(try_load(HEADER), CUDA_SUCCESS);
        expect!(try_load(&format!("{HEADER}.entry k() {{ mov.u32 %r1, 1; ret; }}")), CUDA_ERROR_INVALID_PTX);
        let module = load(KERNELS);
        statuses! {
            cuModuleLoadData(unused(), null()) => CUDA_ERROR_INVALID_VALUE,
            cuModuleLoad(unused(), c"no-such-file.ptx".as_ptr()) => CUDA_ERROR_FILE_NOT_FOUND,
            cuModuleGetFunction(unused(), module, c"absent".as_ptr()) => CUDA_ERROR_NOT_FOUND,
            cuModuleGetGlobal_v2(unused(), null_mut(), module, c"absent".as_ptr()) => CUDA_ERROR_NOT_FOUND,
            cuModuleUnload(CUmodule(0)) => CUDA_ERROR_INVALID_HANDLE,
        }
        let error =
            tests::context().load(&format!("{HEADER}.entry k() {{\n  add.u32 ;\n}}")).err().unwrap().to_string();
        expect!((error.contains("line 5"), error.ends_with("CUDA_ERROR_INVALID_PTX")), (true, true));
    });
}

#[test]
fn each_load_has_its_own_variables() {
    fresh(|| {
        // So that the variables get memory that is not zero by chance.
        ok!(cuMemFree_v2(upload(&[0xff; 512])));
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, KERNELS).unwrap();
        let (first, second) = (load(KERNELS), get!(cuModuleLoad(_, text(file.path().to_str().unwrap()).as_ptr())));
        let mut size = 0;
        ok!(cuModuleGetGlobal_v2(null_mut(), &mut size, first, c"steps".as_ptr()));
        expect!((size, words(variable(first, "steps"))), (16, [0; 4]));
        ok!(cuMemcpyHtoD_v2(variable(first, "steps") + 4, pointer(&mut 10), 4));
        expect!(launch(function(first, "step"), [ONE, [4, 1, 1]], 0, DEFAULT, &[]), CUDA_SUCCESS);
        expect!([first, second].map(|module| word(variable(module, "total"))), [47, 7]);
        statuses!(cuMemFree_v2(variable(first, "total")) => CUDA_ERROR_INVALID_VALUE);
    });
}

#[test]
fn functions_describe_themselves() {
    fresh(|| {
        let module = load(KERNELS);
        let (share, unpack) = (function(module, "share"), function(module, "unpack"));
        expect!((function(module, "share"), get!(cuFuncGetModule(_, share))), (share, module));
        let mut all = vec![CUfunction(0); get!(cuModuleGetFunctionCount(_, module)) as usize];
        ok!(cuModuleEnumerateFunctions(all.as_mut_ptr(), all.len() as u32, module));
        expect!((all.len(), all.contains(&share)), (KERNELS.matches(".entry").count(), true));
        // SAFETY: the name lasts as long as the module.
        expect!(unsafe { CStr::from_ptr(get!(cuFuncGetName(_, share))) }, c"share");
        expect!(
            [0, 1, 5, 8, 9].map(|which| get!(cuFuncGetAttribute(_, CUfunction_attribute(which), share))),
            [64, 256, 75, 48896, -1]
        );
        let parameter = |index| {
            let (mut offset, mut size) = (0, 0);
            (call!(cuFuncGetParamInfo(unpack, index, &mut offset, &mut size)) == CUDA_SUCCESS).then_some((offset, size))
        };
        expect!([0, 1, 2, 3, 4].map(parameter), [Some((0, 1)), Some((8, 8)), Some((16, 2)), Some((32, 16)), None]);
        statuses! {
            cuFuncSetAttribute(share, CU_FUNC_ATTRIBUTE_NUM_REGS, 1) => CUDA_ERROR_INVALID_VALUE,
            cuFuncSetAttribute(share, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 1 << 20) => CUDA_ERROR_INVALID_VALUE,
            cuFuncSetCacheConfig(share, CU_FUNC_CACHE_PREFER_SHARED) => CUDA_SUCCESS,
        }
    });
}

#[test]
fn a_library_serves_every_context() {
    cold(Isolated::default(), || {
        ok!(cuInit(0));
        let library = library(KERNELS);
        let add: CUkernel = get!(cuLibraryGetKernel(_, library, c"add".as_ptr()));
        expect!(get!(cuKernelGetLibrary(_, add)), library);
        expect!(get!(cuKernelGetAttribute(_, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, add, 0)), 1024);
        for _ in 0..2 {
            let context = get!(cuCtxCreate_v2(_, 0, 0));
            let total = get!(cuLibraryGetGlobal(_, null_mut(), library, c"total".as_ptr()));
            let (module, as_function) = (get!(cuLibraryGetModule(_, library)), get!(cuKernelGetFunction(_, add)));
            expect!((variable(module, "total"), function(module, "add")), (total, as_function));
            apply(CUfunction(add.0), DEFAULT, total, 2);
            apply(as_function, DEFAULT, total, 30);
            expect!(word(total), 39);
            statuses! {
                cuModuleUnload(module) => CUDA_ERROR_NOT_PERMITTED,
                cuLibraryGetManaged(unused(), null_mut(), library, c"total".as_ptr()) => CUDA_ERROR_NOT_FOUND,
                cuCtxDestroy_v2(context) => CUDA_SUCCESS,
            }
        }
        ok!(cuLibraryUnload(library));
    });
}

#[test]
fn the_host_reaches_managed_variables() {
    fresh(|| {
        let library = library(&KERNELS.replace(".visible .global", ".visible .global .attribute(.managed)"));
        let total = get!(cuLibraryGetManaged(_, null_mut(), library, c"total".as_ptr()));
        host_word(total).fetch_add(10, SeqCst);
        apply(function(get!(cuLibraryGetModule(_, library)), "add"), DEFAULT, total, 100);
        ok!(cuCtxSynchronize());
        expect!(host_word(total).load(SeqCst), 117);
    });
}

#[test]
fn only_managed_variables_outlive_a_reset() {
    fresh(|| {
        let library = library(&format!("{KERNELS}.visible .global .attribute(.managed) .u32 kept = 1;"));
        let addresses = || {
            [c"total", c"steps", c"kept"].map(|name| get!(cuLibraryGetGlobal(_, null_mut(), library, name.as_ptr())))
        };
        addresses().into_iter().for_each(|address| ok!(cuMemsetD32_v2(address, 50, 1)));
        ok!(cuCtxSynchronize(), cuDevicePrimaryCtxReset_v2(0), cuDevicePrimaryCtxRetain(unused(), 0));
        expect!(addresses().map(word), [7, 0, 50]);
    });
}

const CALLER: &str = ".extern .func store(.param .u64 p);
.visible .entry k(.param .u64 word) {
    .reg .b64 %p; ld.param.u64 %p, [word];
    { .param .u64 a; st.param.u64 [a], %p; call store, (a); }
    ret;
}";
const CALLEE: &str =
    ".visible .func store(.param .u64 p) { .reg .b64 %p; ld.param.u64 %p, [p]; st.u32 [%p], 99; ret; }";

fn add_ptx(linker: CUlinkState, body: &str) -> CUresult {
    let mut ptx = format!("{HEADER}{body}\0").into_bytes();
    call!(cuLinkAddData_v2(
        linker,
        CU_JIT_INPUT_PTX,
        pointer(&mut ptx[..]),
        ptx.len(),
        c"part".as_ptr(),
        0,
        null_mut(),
        null_mut()
    ))
}

#[test]
fn a_linked_image_outlives_its_linker() {
    fresh(|| {
        let linker = get!(cuLinkCreate_v2(0, null_mut(), null_mut(); _));
        expect!([CALLER, CALLEE].map(|part| add_ptx(linker, part)), [CUDA_SUCCESS; 2]);
        let (mut image, mut size) = (null_mut(), 0);
        ok!(cuLinkComplete(linker, &mut image, &mut size));
        // SAFETY: the linker keeps that many bytes.
        let copy = unsafe { std::slice::from_raw_parts(image.cast::<u8>(), size) }.to_vec();
        ok!(cuLinkDestroy(linker));
        let address = zeroed(4);
        expect!(
            launch(function(get!(cuModuleLoadData(_, copy.as_ptr().cast())), "k"), [ONE, ONE], 0, DEFAULT, &[&address]),
            CUDA_SUCCESS
        );
        expect!(word(address), 99);
        expect!(add_ptx(get!(cuLinkCreate_v2(0, null_mut(), null_mut(); _)), "nonsense"), CUDA_ERROR_INVALID_PTX);
    });
}

#[test]
fn binaries_load_if_they_hold_ptx() {
    if !ours() {
        return;
    }
    let source = toolchain::workspace::root().join("tests/suite/api/seven.cu");
    let build =
        |options: &str| Nvcc::new().unwrap().build(&[&source], &options.split(' ').collect::<Vec<_>>()).unwrap();
    let outcome = fresh(|| {
        let run = |module: CUmodule| {
            let address = zeroed(4);
            expect!(
                (launch(function(module, "seven"), [ONE, ONE], 0, DEFAULT, &[&address]), word(address)),
                (CUDA_SUCCESS, 7)
            );
        };
        for options in [
            "-fatbin -arch=sm_90",
            "-cubin -arch=sm_80 -lineinfo",
            "-fatbin -gencode=arch=compute_80,code=sm_80 -lineinfo",
        ] {
            run(get!(cuModuleLoadData(_, std::fs::read(build(options)).unwrap().as_ptr().cast())));
        }
        for options in ["-cubin -arch=sm_80", "-fatbin -gencode=arch=compute_80,code=sm_80"] {
            statuses!(cuModuleLoadData(unused(), std::fs::read(build(options)).unwrap().as_ptr().cast()) => CUDA_ERROR_NO_BINARY_FOR_GPU);
        }
        let (linker, object) =
            (get!(cuLinkCreate_v2(0, null_mut(), null_mut(); _)), text(build("-dc -arch=sm_80").to_str().unwrap()));
        let mut image = null_mut();
        ok!(
            cuLinkAddFile_v2(linker, CU_JIT_INPUT_OBJECT, object.as_ptr(), 0, null_mut(), null_mut()),
            cuLinkComplete(linker, &mut image, null_mut())
        );
        run(get!(cuModuleLoadData(_, image)));
    });
    assert!(outcome.stderr.contains("rebuild it with `-arch=compute_80`"), "{outcome}");
}

#[test]
fn a_graph_node_names_the_kernel_of_a_library() {
    fresh(|| {
        let add = get!(cuLibraryGetKernel(_, library(KERNELS), c"add".as_ptr()));
        let (address, stream, mut node) = (zeroed(4), new_stream(), CUgraphNode(0));
        ok!(cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
        apply(CUfunction(add.0), stream, address, 1);
        ok!(cuGraphGetNodes(capture::end(stream), &mut node, &mut 1));
        let described = get!(cuGraphKernelNodeGetParams_v2(node; _));
        expect!((described.kern, described.func), (add, get!(cuKernelGetFunction(_, add))));
    });
}
