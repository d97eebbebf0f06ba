//! Libraries and their kernels.

use super::module::{give_variable, jit_options, logged};
use crate::abi::slice_mut;
use crate::code::{Library, LibraryKernel, Program};
use crate::prelude::*;
use std::ffi::CStr;

/// The library options only let NVIDIA's driver save a copy.
pub unsafe fn cuLibraryLoadData(
    out: &mut CUlibrary,
    image: *const c_void,
    options: *mut CUjit_option,
    values: *mut *mut c_void,
    count: u32,
    _: *mut CUlibraryOption,
    _: *mut *mut c_void,
    _: u32,
) -> Result {
    let program = unsafe { logged(&jit_options(count, options, values)?, || Program::from_image(image)) }?;
    Library::load(program).map(|library| *out = library.handle)
}

pub unsafe fn cuLibraryLoadFromFile(
    out: &mut CUlibrary,
    path: &CStr,
    options: *mut CUjit_option,
    values: *mut *mut c_void,
    count: u32,
    _: *mut CUlibraryOption,
    _: *mut *mut c_void,
    _: u32,
) -> Result {
    let program = unsafe { logged(&jit_options(count, options, values)?, || Program::from_file(path)) }?;
    Library::load(program).map(|library| *out = library.handle)
}

pub fn cuLibraryUnload(library: CUlibrary) -> Result {
    Library::unregister(library).map(|library| library.release())
}

pub fn cuLibraryGetKernel(out: &mut CUkernel, library: Arc<Library>, name: &CStr) -> Result {
    library.program.find_kernel(name).map(|index| *out = library.kernel(index))
}

pub fn cuLibraryGetKernelCount(count: &mut u32, library: Arc<Library>) -> Result {
    *count = library.program.ptx.kernels().len() as u32;
    Ok(())
}

pub unsafe fn cuLibraryEnumerateKernels(out: *mut CUkernel, room: u32, library: Arc<Library>) -> Result {
    let out = unsafe { slice_mut(out, library.program.ptx.kernels().len().min(room as usize)) }?;
    out.iter_mut().enumerate().for_each(|(index, out)| *out = library.kernel(index));
    Ok(())
}

pub fn cuLibraryGetModule(out: &mut CUmodule, library: Arc<Library>) -> Result {
    library.module(&current::context()?).map(|module| *out = module.handle)
}

pub fn cuLibraryGetGlobal(
    address: Option<&mut u64>,
    size: Option<&mut usize>,
    library: Arc<Library>,
    name: &CStr,
) -> Result {
    give_variable(address, size, library.module(&current::context()?)?.variable(name)?)
}

pub fn cuLibraryGetManaged(
    address: Option<&mut u64>,
    size: Option<&mut usize>,
    library: Arc<Library>,
    name: &CStr,
) -> Result {
    give_variable(address, size, library.managed_variable(name)?)
}

pub fn cuKernelGetFunction(out: &mut CUfunction, kernel: Arc<LibraryKernel>) -> Result {
    kernel.function(&current::context()?).map(|function| *out = function.handle)
}

pub fn cuKernelGetLibrary(out: &mut CUlibrary, kernel: Arc<LibraryKernel>) -> Result {
    *out = kernel.library.handle;
    Ok(())
}

/// No device of ours has `CU_DEVICE_ATTRIBUTE_UNIFIED_FUNCTION_POINTERS`.
pub fn cuLibraryGetUnifiedFunction(_: &mut *mut c_void, library: Arc<Library>, name: &CStr) -> Result {
    library.program.find_kernel(name).and(Err(InvalidValue))
}
