//! Modules.

use crate::device::limits;
use crate::opencl::{self, check, cl, create, runtime};
use crate::spirv::Facts;
use crate::{Result, destroy, into_handle, object, put, put_list};
use level_zero_sys::*;
use opencl_sys::*;
use std::ffi::{CStr, CString};
use std::ptr::{null, null_mut};

/// A native binary is a module's three numbers, then the runtime's binary. Change this with the layout.
pub const BINARY_FORMAT: u32 = 3;
const HEADER_BYTES: usize = 12;

/// Without this, sub-group barriers act on the whole group and some atomics fail to link.
const OPTIONS: &CStr = c"-cl-std=CL3.0";
const FLUSHING_OPTIONS: &CStr = c"-cl-std=CL3.0 -cl-denorms-are-zero";

pub struct Module {
    pub program: cl_program,
    /// The largest that its kernels require, or zero.
    pub sub_group_size: u32,
    /// From [`STEP_BOUND_OPTION`], or the maximum.
    pub work: u32,
    pub may_wait: bool,
}

impl Drop for Module {
    fn drop(&mut self) {
        unsafe { (cl().clReleaseProgram)(self.program) };
    }
}

impl Module {
    fn from_spirv(code: &[u8], options: &str, log: &mut String) -> Result<Self> {
        let facts = Facts::read(code);
        let Some(_compiling) = crate::exit::COMPILER.enter() else {
            *log = "the CPU runtime cannot compile while the process exits".into();
            return Err(ZE_RESULT_ERROR_MODULE_BUILD_FAILURE);
        };
        if facts.uses_f64 && !limits().f64 && !options.contains("-ze-fp64-gen-emu") {
            *log = "this device has no f64".into();
            return Err(ZE_RESULT_ERROR_MODULE_BUILD_FAILURE);
        }
        let program = create(|status| unsafe {
            (cl().clCreateProgramWithIL)(runtime().context, code.as_ptr(), code.len(), status)
        })?;
        let sub_group_size = facts.sub_group_sizes.iter().map(|(_, size)| *size).max().unwrap_or(0);
        let bound = options.split(' ').find_map(|option| option.strip_prefix(STEP_BOUND_OPTION)?.parse().ok());
        let (work, may_wait) = (bound.unwrap_or(u32::MAX), facts.may_wait);
        let flushes = options.contains("-ze-denorms-are-zero");
        let module = Self { program, sub_group_size, work, may_wait }
            .build(if flushes { FLUSHING_OPTIONS } else { OPTIONS }, log);
        crate::exit::close_compiler_at_exit();
        let module = module?;
        // A kernel that the vectoriser gave up on still builds, but with sub-groups of one.
        for (name, size) in facts.sub_group_sizes {
            if size > limits().sub_group_size
                || !log.contains(&format!("\"{name}\" was successfully vectorized ({size})"))
            {
                log.push_str(&format!("\nkernel {name} could not be given sub-groups of {size}"));
                return Err(ZE_RESULT_ERROR_MODULE_BUILD_FAILURE);
            }
        }
        Ok(module)
    }

    fn from_binary(code: &[u8], log: &mut String) -> Result<Self> {
        let (numbers, binary) =
            code.split_first_chunk::<HEADER_BYTES>().ok_or(ZE_RESULT_ERROR_INVALID_NATIVE_BINARY)?;
        let [sub_group_size, work, may_wait] = [0, 1, 2].map(|index| u32::from_le_bytes(numbers.as_chunks().0[index]));
        let may_wait = may_wait != 0;
        let opencl::Runtime { cl, device, context } = runtime();
        let program = create(|status| unsafe {
            (cl.clCreateProgramWithBinary)(*context, 1, device, &binary.len(), &binary.as_ptr(), null_mut(), status)
        })?;
        Self { program, sub_group_size, work, may_wait }.build(OPTIONS, log)
    }

    pub fn binary_bytes(&self) -> Result<usize> {
        opencl::number(|size, place, needed| unsafe {
            (cl().clGetProgramInfo)(self.program, CL_PROGRAM_BINARY_SIZES, size, place, needed)
        })
    }

    fn build(self, options: &CStr, log: &mut String) -> Result<Self> {
        let device = runtime().device;
        let status = unsafe { (cl().clBuildProgram)(self.program, 1, &device, options.as_ptr(), null(), null()) };
        *log = opencl::text(|size, place, needed| unsafe {
            (cl().clGetProgramBuildInfo)(self.program, device, CL_PROGRAM_BUILD_LOG, size, place, needed)
        })?;
        check(status).map(|()| self)
    }
}

pub unsafe fn zeModuleCreate(
    _: ze_context_handle_t,
    _: ze_device_handle_t,
    description: *const ze_module_desc_t,
    out: *mut ze_module_handle_t,
    out_log: *mut ze_module_build_log_handle_t,
) -> Result {
    unsafe {
        let ze_module_desc_t { format, inputSize, pInputModule, pBuildFlags, .. } = *description;
        let (code, mut log) = (std::slice::from_raw_parts(pInputModule, inputSize), String::new());
        let options = if pBuildFlags.is_null() { c"" } else { CStr::from_ptr(pBuildFlags) };
        let module = match format {
            ZE_MODULE_FORMAT_IL_SPIRV => Module::from_spirv(code, &options.to_string_lossy(), &mut log),
            _ => Module::from_binary(code, &mut log),
        };
        if !out_log.is_null() {
            put(out_log, into_handle(CString::new(log).unwrap_or_default()))?;
        }
        put(out, into_handle(module?))
    }
}

pub unsafe fn zeModuleDestroy(module: ze_module_handle_t) -> Result {
    unsafe { destroy::<Module>(module) }
}

pub unsafe fn zeModuleGetNativeBinary(module: ze_module_handle_t, size: *mut usize, out: *mut u8) -> Result {
    unsafe {
        let module = object::<Module>(module);
        let mut binary = [module.sub_group_size, module.work, module.may_wait.into()].map(u32::to_le_bytes).concat();
        binary.resize(HEADER_BYTES + module.binary_bytes()?, 0);
        let mut start = binary[HEADER_BYTES..].as_mut_ptr();
        let (bytes, place) = (size_of_val(&start), (&raw mut start).cast());
        check((cl().clGetProgramInfo)(module.program, CL_PROGRAM_BINARIES, bytes, place, null_mut()))?;
        put_list(size, out, &binary)
    }
}

pub unsafe fn zeModuleBuildLogGetString(
    log: ze_module_build_log_handle_t,
    size: *mut usize,
    out: *mut c_char,
) -> Result {
    unsafe { put_list(size, out.cast(), object::<CString>(log).as_bytes_with_nul()) }
}

pub unsafe fn zeModuleBuildLogDestroy(log: ze_module_build_log_handle_t) -> Result {
    unsafe { destroy::<CString>(log) }
}
