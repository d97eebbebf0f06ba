//! Modules, and the JIT options that every way of loading code takes.

use crate::abi::{c_text, optional, slice, slice_mut};
use crate::code::{LoadError, Module, Program};
use crate::prelude::*;
use crate::settings::settings;
use std::ffi::CStr;
use std::time::Instant;

/// Each option with the address of its value. The options that tune NVIDIA's compiler mean nothing to ours.
pub(super) unsafe fn jit_options(
    count: u32,
    options: *mut CUjit_option,
    values: *mut *mut c_void,
) -> Result<Vec<(CUjit_option, usize)>> {
    let (options, values) = unsafe { (slice(options, count as usize)?, slice(values, count as usize)?) };
    valid(options.iter().all(|&option| option < CU_JIT_NUM_OPTIONS))?;
    Ok(options.iter().zip(values).map(|(&option, value)| (option, &raw const *value as usize)).collect())
}

/// Runs `load`, and fills in the logs and the time that the options ask for.
pub(super) unsafe fn logged<T>(
    options: &[(CUjit_option, usize)],
    load: impl FnOnce() -> std::result::Result<T, LoadError>,
) -> Result<T> {
    let (start, result) = (Instant::now(), load());
    let value = |wanted| options.iter().find(|(option, _)| *option == wanted).map(|(_, value)| *value as *mut usize);
    let errors = result.as_ref().err().map_or("", |error| &error.message);
    for (buffer, size, text) in [
        (CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, ""),
        (CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, errors),
    ] {
        if let Some((buffer, size)) = value(buffer).zip(value(size)) {
            // The size is an unsigned int in the place of a pointer. A link goes on using it, unless it has failed.
            let written = unsafe { c_text(*buffer as _, *size as u32 as usize, text) };
            written.iter().filter(|&&length| length > 0).for_each(|&length| unsafe { *size = length });
        }
    }
    if let Some(time) = value(CU_JIT_WALL_TIME) {
        unsafe { *time.cast() = start.elapsed().as_secs_f32() * 1000.0 };
    }
    result.map_err(|error| error.report())
}

pub fn cuModuleLoad(out: &mut CUmodule, path: &CStr) -> Result {
    *out = Module::load(current::context()?, Program::from_file(path).map_err(|error| error.report())?)?.handle;
    Ok(())
}

pub unsafe fn cuModuleLoadData(out: &mut CUmodule, image: *const c_void) -> Result {
    unsafe { cuModuleLoadDataEx(out, image, 0, std::ptr::null_mut(), std::ptr::null_mut()) }
}
pub use cuModuleLoadData as cuModuleLoadFatBinary;

pub unsafe fn cuModuleLoadDataEx(
    out: &mut CUmodule,
    image: *const c_void,
    count: u32,
    options: *mut CUjit_option,
    values: *mut *mut c_void,
) -> Result {
    let context = current::context()?;
    let program = unsafe { logged(&jit_options(count, options, values)?, || Program::from_image(image)) }?;
    Module::load(context, program).map(|module| *out = module.handle)
}

pub fn cuModuleUnload(module: Arc<Module>) -> Result {
    ensure(module.library.is_none(), NotPermitted)?;
    Module::unregister(module.handle).map(|module| module.release())
}

pub fn cuModuleGetLoadingMode(mode: &mut CUmoduleLoadingMode) -> Result {
    *mode = if settings().eager_loading { CU_MODULE_EAGER_LOADING } else { CU_MODULE_LAZY_LOADING };
    Ok(())
}

pub fn cuModuleGetFunction(out: &mut CUfunction, module: Arc<Module>, name: &CStr) -> Result {
    *out = module.function(module.program.find_kernel(name)?).handle;
    Ok(())
}

pub fn cuModuleGetFunctionCount(count: &mut u32, module: Arc<Module>) -> Result {
    *count = module.program.ptx.kernels().len() as u32;
    Ok(())
}

pub unsafe fn cuModuleEnumerateFunctions(out: *mut CUfunction, room: u32, module: Arc<Module>) -> Result {
    let out = unsafe { slice_mut(out, module.program.ptx.kernels().len().min(room as usize)) }?;
    out.iter_mut().enumerate().for_each(|(index, out)| *out = module.function(index).handle);
    Ok(())
}

pub(super) fn give_variable(address: Option<&mut u64>, size: Option<&mut usize>, found: (u64, usize)) -> Result {
    valid(address.is_some() || size.is_some())?;
    optional(address, found.0);
    optional(size, found.1);
    Ok(())
}

pub fn cuModuleGetGlobal_v2(
    address: Option<&mut u64>,
    size: Option<&mut usize>,
    module: Arc<Module>,
    name: &CStr,
) -> Result {
    give_variable(address, size, module.variable(name)?)
}
