//! Loading and linking code, and finding kernels in it.

use std::ffi::CStr;

use cuda_api::*;

use crate::call::Call;
use crate::code::{Code, Kernel, Owner, Texts, architecture};

type Options = *mut CUjit_option;
type Values = *mut *mut c_void;

/// The PTX is written first, in case the driver crashes on it.
fn load(call: &Call, texts: Option<Texts>, owner: impl FnOnce() -> Owner) -> CUresult {
    let code = texts.and_then(|texts| Code::record(call.recorder, texts));
    call.forward_and(|| call.recorder.code.lock().owners.insert(owner(), code))
}

unsafe fn in_memory(call: &Call, image: *const c_void) -> Option<Texts> {
    // SAFETY: the application passes a whole image.
    let texts = (!image.is_null()).then(|| unsafe { image::ptx_at(image, architecture(call.recorder)) })?;
    Some(texts.or_else(|error| {
        // NVIDIA's linker gives machine code only. Its bytes tell which link it came from, even in a copy.
        // SAFETY: the comparison stops at the first difference, and the header, which comes first, gives the length.
        let is_image = |bytes: &[u8]| (0..bytes.len()).all(|i| unsafe { *image.cast::<u8>().add(i) } == bytes[i]);
        let code = call.recorder.code.lock();
        code.linked.iter().find(|(bytes, _)| is_image(bytes)).map(|(_, texts)| texts.clone()).ok_or(error)
    }))
}

unsafe fn read_file(path: *const c_char) -> Option<Vec<u8>> {
    // SAFETY: the application passes a path that ends in NUL.
    let path = (!path.is_null()).then(|| unsafe { CStr::from_ptr(path) })?;
    #[cfg(unix)]
    let path = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path.to_bytes());
    #[cfg(windows)]
    let path = path.to_str().ok()?;
    // Reading a pipe would take its contents from the driver.
    std::fs::metadata(path).ok().filter(|found| found.is_file()).and_then(|_| std::fs::read(path).ok())
}

unsafe fn in_file(call: &Call, path: *const c_char) -> Option<Texts> {
    // SAFETY: the path is the application's.
    unsafe { read_file(path) }.map(|bytes| image::ptx(&bytes, architecture(call.recorder)))
}

pub unsafe fn cuModuleLoadData(call: &Call, module: *mut CUmodule, image: *const c_void) -> CUresult {
    // SAFETY: by this module's rule.
    unsafe { load(call, in_memory(call, image), || Owner::Module(*module)) }
}
pub use cuModuleLoadData as cuModuleLoadFatBinary;

pub unsafe fn cuModuleLoadDataEx(
    call: &Call,
    module: *mut CUmodule,
    image: *const c_void,
    _: u32,
    _: Options,
    _: Values,
) -> CUresult {
    // SAFETY: by this module's rule.
    unsafe { cuModuleLoadData(call, module, image) }
}

pub unsafe fn cuModuleLoad(call: &Call, module: *mut CUmodule, path: *const c_char) -> CUresult {
    // SAFETY: by this module's rule.
    unsafe { load(call, in_file(call, path), || Owner::Module(*module)) }
}

macro_rules! library_loader {
    ($name:ident, $source:ty, $read:ident) => {
        pub unsafe fn $name(
            call: &Call,
            library: *mut CUlibrary,
            source: $source,
            _: Options,
            _: Values,
            _: u32,
            _: *mut CUlibraryOption,
            _: Values,
            _: u32,
        ) -> CUresult {
            // SAFETY: by this module's rule.
            unsafe { load(call, $read(call, source), || Owner::Library(*library)) }
        }
    };
}
library_loader!(cuLibraryLoadData, *const c_void, in_memory);
library_loader!(cuLibraryLoadFromFile, *const c_char, in_file);

pub unsafe fn cuLibraryGetModule(call: &Call, module: *mut CUmodule, library: CUlibrary) -> CUresult {
    call.forward_and(|| {
        let owners = &mut call.recorder.code.lock().owners;
        let code = owners.get(&Owner::Library(library)).cloned().flatten();
        // SAFETY: by this module's rule.
        owners.insert(Owner::Module(unsafe { *module }), code);
    })
}

pub fn cuModuleUnload(call: &Call, module: CUmodule) -> CUresult {
    // Once the driver has let go of a handle, it may give it to another thread.
    call.recorder.code.lock().owners.remove(&Owner::Module(module));
    call.forward()
}

pub fn cuLibraryUnload(call: &Call, library: CUlibrary) -> CUresult {
    call.recorder.code.lock().owners.remove(&Owner::Library(library));
    call.forward()
}

unsafe fn name_kernel(call: &Call, handle: usize, owner: Owner, name: *const c_char) {
    // SAFETY: the driver has accepted or given the name.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy().into();
    call.recorder.code.lock().kernels.insert(handle, Kernel { name, owner });
}

pub unsafe fn cuModuleGetFunction(
    call: &Call,
    out: *mut CUfunction,
    module: CUmodule,
    name: *const c_char,
) -> CUresult {
    // SAFETY: by this module's rule.
    call.forward_and(|| unsafe { name_kernel(call, (*out).0, Owner::Module(module), name) })
}

pub unsafe fn cuLibraryGetKernel(call: &Call, out: *mut CUkernel, library: CUlibrary, name: *const c_char) -> CUresult {
    // SAFETY: by this module's rule.
    call.forward_and(|| unsafe { name_kernel(call, (*out).0, Owner::Library(library), name) })
}

pub unsafe fn cuKernelGetFunction(call: &Call, out: *mut CUfunction, kernel: CUkernel) -> CUresult {
    call.forward_and(|| {
        let kernels = &mut call.recorder.code.lock().kernels;
        // SAFETY: by this module's rule.
        kernels.get(&kernel.0).cloned().map(|kernel| kernels.insert(unsafe { *out }.0, kernel))
    })
}

macro_rules! enumerator {
    ($name:ident($kernel:ty, $owner:ty), $kind:ident, $count:ident, $get_name:ident) => {
        pub unsafe fn $name(call: &Call, out: *mut $kernel, room: u32, owner: $owner) -> CUresult {
            let (api, mut count, mut name) = (call.recorder.api, 0, std::ptr::null());
            // SAFETY: the driver has written as many handles as there are and as fit.
            call.forward_and(|| unsafe {
                let _ = api.$count(&mut count, owner);
                for handle in (0..count.min(room)).map(|index| *out.add(index as usize)) {
                    if api.$get_name(&mut name, handle) == CUDA_SUCCESS {
                        name_kernel(call, handle.0, Owner::$kind(owner), name);
                    }
                }
            })
        }
    };
}
enumerator!(cuModuleEnumerateFunctions(CUfunction, CUmodule), Module, cuModuleGetFunctionCount, cuFuncGetName);
enumerator!(cuLibraryEnumerateKernels(CUkernel, CUlibrary), Library, cuLibraryGetKernelCount, cuKernelGetName);

/// An input that the driver refuses is recorded as a module, since no load will follow.
fn link(call: &Call, state: CUlinkState, kind: CUjitInputType, bytes: &[u8]) -> CUresult {
    let texts = match kind {
        CU_JIT_INPUT_OBJECT | CU_JIT_INPUT_LIBRARY => {
            image::modules_in_host_file(bytes, architecture(call.recorder)).map(|modules| modules.concat())
        }
        _ => image::ptx(bytes, architecture(call.recorder)),
    };
    let result = call.forward();
    if result == CUDA_SUCCESS {
        call.recorder.code.lock().links.entry(state).or_default().extend(texts.into_iter().flatten());
    } else if !bytes.is_empty() {
        Code::record(call.recorder, texts);
    }
    result
}

pub unsafe fn cuLinkAddData_v2(
    call: &Call,
    state: CUlinkState,
    kind: CUjitInputType,
    data: *mut c_void,
    size: usize,
    _: *const c_char,
    _: u32,
    _: Options,
    _: Values,
) -> CUresult {
    // SAFETY: by this module's rule.
    link(call, state, kind, if data.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(data.cast(), size) } })
}
pub use cuLinkAddData_v2 as cuLinkAddData;

pub unsafe fn cuLinkAddFile_v2(
    call: &Call,
    state: CUlinkState,
    kind: CUjitInputType,
    path: *const c_char,
    _: u32,
    _: Options,
    _: Values,
) -> CUresult {
    // SAFETY: by this module's rule.
    link(call, state, kind, &unsafe { read_file(path) }.unwrap_or_default())
}
pub use cuLinkAddFile_v2 as cuLinkAddFile;

pub unsafe fn cuLinkComplete(call: &Call, state: CUlinkState, image: *mut *mut c_void, size: *mut usize) -> CUresult {
    call.forward_and(|| {
        let mut code = call.recorder.code.lock();
        let texts = code.links.get(&state).cloned().filter(|texts| !texts.is_empty())?;
        // SAFETY: by this module's rule. The size is optional.
        let bytes = unsafe { std::slice::from_raw_parts(image.as_ref()?.cast(), *size.as_ref()?) };
        // SAFETY: the driver has made a whole image.
        let has_ptx = unsafe { image::ptx_at(*image, 80) }.is_ok();
        (!has_ptx).then(|| code.linked.push((bytes.to_vec(), texts)))
    })
}

pub fn cuLinkDestroy(call: &Call, state: CUlinkState) -> CUresult {
    call.recorder.code.lock().links.remove(&state);
    call.forward()
}
