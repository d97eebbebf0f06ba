//! Modules and kernels.

use crate::device::{limits, threads};
use crate::fault::Guarded;
use crate::opencl::{self, check, cl, create, runtime};
use crate::spirv::Preamble;
use crate::{Result, destroy, into_handle, object, put, put_list};
use level_zero_sys::*;
use opencl_sys::*;
use parking_lot::RwLock;
use std::ffi::{CStr, CString};
use std::ptr::{null, null_mut};

/// A native binary is a module's two numbers, then the runtime's binary. Change this with the layout.
pub const BINARY_FORMAT: u32 = 2;

/// Without this, sub-group barriers act on the whole group and some atomics fail to link.
const OPTIONS: &CStr = c"-cl-std=CL3.0";
const FLUSHING_OPTIONS: &CStr = c"-cl-std=CL3.0 -cl-denorms-are-zero";

/// A build makes static objects in the runtime, whose destructors come before the application's earlier exit handlers.
static COMPILER_IS_INTACT: RwLock<bool> = RwLock::new(true);

extern "C" fn retire_compiler() {
    *COMPILER_IS_INTACT.write() = false;
}

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> i32;
}

struct Module {
    program: cl_program,
    /// The largest that its kernels require, or zero.
    sub_group_size: u32,
    /// From [`STEP_BOUND_OPTION`], or the maximum.
    work: u32,
}

impl Drop for Module {
    fn drop(&mut self) {
        unsafe { (cl().clReleaseProgram)(self.program) };
    }
}

impl Module {
    fn from_spirv(code: &[u8], options: &str, log: &mut String) -> Result<Self> {
        let (intact, preamble) = (COMPILER_IS_INTACT.read(), Preamble::read(code));
        if !*intact {
            *log = "the CPU runtime cannot compile while the process exits".into();
            return Err(ZE_RESULT_ERROR_MODULE_BUILD_FAILURE);
        }
        if preamble.uses_f64 && !limits().f64 && !options.contains("-ze-fp64-gen-emu") {
            *log = "this device has no f64".into();
            return Err(ZE_RESULT_ERROR_MODULE_BUILD_FAILURE);
        }
        let program = create(|status| unsafe {
            (cl().clCreateProgramWithIL)(runtime().context, code.as_ptr(), code.len(), status)
        })?;
        let sub_group_size = preamble.sub_group_sizes.iter().map(|(_, size)| *size).max().unwrap_or(0);
        let bound = options.split(' ').find_map(|option| option.strip_prefix(STEP_BOUND_OPTION)?.parse().ok());
        let work = bound.unwrap_or(u32::MAX);
        let flushes = options.contains("-ze-denorms-are-zero");
        let module =
            Self { program, sub_group_size, work }.build(if flushes { FLUSHING_OPTIONS } else { OPTIONS }, log);
        atexit(retire_compiler);
        let module = module?;
        // A kernel that the vectoriser gave up on still builds, but with sub-groups of one.
        for (name, size) in preamble.sub_group_sizes {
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
        let (numbers, binary) = code.split_first_chunk::<8>().ok_or(ZE_RESULT_ERROR_INVALID_NATIVE_BINARY)?;
        let [sub_group_size, work] = [0, 1].map(|index| u32::from_le_bytes(numbers.as_chunks().0[index]));
        let opencl::Runtime { cl, device, context } = runtime();
        let program = create(|status| unsafe {
            (cl.clCreateProgramWithBinary)(*context, 1, device, &binary.len(), &binary.as_ptr(), null_mut(), status)
        })?;
        Self { program, sub_group_size, work }.build(OPTIONS, log)
    }

    fn binary_bytes(&self) -> Result<usize> {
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
        let mut binary = [module.sub_group_size, module.work].map(u32::to_le_bytes).concat();
        binary.resize(8 + module.binary_bytes()?, 0);
        let mut start = binary[8..].as_mut_ptr();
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

#[derive(Clone, Copy)]
pub struct Argument {
    is_pointer: bool,
    /// The size of the value, or of the shared memory.
    pub size: usize,
    /// The first eight bytes of the value. `None` for shared memory.
    pub bits: Option<usize>,
}

pub struct Kernel {
    pub kernel: cl_kernel,
    pub name: String,
    pub arguments: Vec<Argument>,
    pub group_size: [u32; 3],
    pub indirect_access: ze_kernel_indirect_access_flags_t,
    pub work: u32,
    sub_group_size: u32,
    guarded: Option<Guarded>,
}

impl Drop for Kernel {
    fn drop(&mut self) {
        // Before another kernel can get the same addresses.
        self.guarded = None;
        unsafe { (cl().clReleaseKernel)(self.kernel) };
    }
}

/// # Safety
/// The specification lets only one thread at a time change a kernel.
unsafe fn kernel_mut<'a>(kernel: ze_kernel_handle_t) -> &'a mut Kernel {
    unsafe { &mut *(kernel.0 as *mut Kernel) }
}

pub unsafe fn zeKernelCreate(
    module: ze_module_handle_t,
    description: *const ze_kernel_desc_t,
    out: *mut ze_kernel_handle_t,
) -> Result {
    unsafe {
        let (module, name) = (object::<Module>(module), (*description).pKernelName);
        let handle = create(|status| (cl().clCreateKernel)(module.program, name, status))?;
        let mut kernel = Kernel {
            kernel: handle,
            name: CStr::from_ptr(name).to_string_lossy().into_owned(),
            arguments: Vec::new(),
            group_size: [1; 3],
            indirect_access: 0,
            sub_group_size: module.sub_group_size.max(1),
            work: module.work,
            guarded: None,
        };
        let mut entry = 0;
        check((cl().clGetDeviceFunctionPointerINTEL)(runtime().device, module.program, name, &mut entry))?;
        kernel.guarded = Some(Guarded::new(&kernel.name, entry, module.binary_bytes()?));
        let count: u32 = opencl::number(|size, place, needed| {
            (cl().clGetKernelInfo)(handle, CL_KERNEL_NUM_ARGS, size, place, needed)
        })?;
        kernel.arguments.resize_with(count as usize, || Argument { is_pointer: false, size: 0, bits: None });
        put(out, into_handle(kernel))
    }
}

pub unsafe fn zeKernelDestroy(kernel: ze_kernel_handle_t) -> Result {
    unsafe { destroy::<Kernel>(kernel) }
}

pub unsafe fn zeKernelSetGroupSize(kernel: ze_kernel_handle_t, x: u32, y: u32, z: u32) -> Result {
    if !(1..=limits().group_size).contains(&x.saturating_mul(y).saturating_mul(z)) {
        return Err(ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION);
    }
    unsafe { kernel_mut(kernel) }.group_size = [x, y, z];
    Ok(())
}

pub unsafe fn zeKernelSetArgumentValue(
    kernel: ze_kernel_handle_t,
    index: u32,
    size: usize,
    value: *const c_void,
) -> Result {
    let kernel = unsafe { kernel_mut(kernel) };
    let argument = kernel.arguments.get_mut(index as usize).ok_or(ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX)?;
    argument.size = size;
    argument.bits = (!value.is_null()).then(|| {
        let mut bits = 0;
        unsafe { (&raw mut bits).cast::<u8>().copy_from(value.cast(), size.min(size_of::<usize>())) };
        bits
    });
    if !argument.is_pointer {
        // The runtime describes no argument of a SPIR-V kernel. It shows a pointer by asking for a buffer object.
        match unsafe { (cl().clSetKernelArg)(kernel.kernel, index, size, value) } {
            CL_INVALID_MEM_OBJECT => argument.is_pointer = true,
            status => return check(status),
        }
    }
    check(unsafe { (cl().clSetKernelArgMemPointerINTEL)(kernel.kernel, index, argument.bits.unwrap_or(0) as _) })
}

pub unsafe fn zeKernelSetIndirectAccess(
    kernel: ze_kernel_handle_t,
    flags: ze_kernel_indirect_access_flags_t,
) -> Result {
    unsafe { kernel_mut(kernel) }.indirect_access = flags;
    Ok(())
}

pub unsafe fn zeKernelGetProperties(kernel: ze_kernel_handle_t, out: *mut ze_kernel_properties_t) -> Result {
    let (kernel, given) = unsafe { (object::<Kernel>(kernel), *out) };
    let properties = ze_kernel_properties_t {
        stype: given.stype,
        pNext: given.pNext,
        numKernelArgs: kernel.arguments.len() as u32,
        maxSubgroupSize: kernel.sub_group_size,
        maxNumSubgroups: limits().group_size / kernel.sub_group_size,
        ..Default::default()
    };
    unsafe { put(out, properties) }
}

pub unsafe fn zeKernelSuggestMaxCooperativeGroupCount(_: ze_kernel_handle_t, count: *mut u32) -> Result {
    unsafe { put(count, threads()?) }
}
