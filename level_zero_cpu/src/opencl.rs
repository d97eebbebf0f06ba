//! Intel's OpenCL CPU runtime, opened directly rather than through an ICD loader.

use crate::{Result, os};
use level_zero_sys::*;
use opencl_sys::*;

use std::path::PathBuf;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

/// The events to wait for, and where to put the new one.
type Order = *const cl_event;
type Unused = *const c_void;

macro_rules! functions {
    ($($name:ident($($type:ty),*) -> $result:ty;)*) => {
        pub struct Functions {
            $(pub $name: unsafe extern "system" fn($($type),*) -> $result,)*
        }

        impl Functions {
            fn find(library: &libloading::Library) -> std::result::Result<Self, libloading::Error> {
                // SAFETY: the signatures are those of the OpenCL headers.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name).as_bytes())?,)* }) }
            }
        }
    };
}

functions! {
    clGetPlatformIDs(u32, *mut cl_platform_id, *mut u32) -> i32;
    clGetDeviceIDs(cl_platform_id, cl_device_type, u32, *mut cl_device_id, *mut u32) -> i32;
    clGetDeviceInfo(cl_device_id, u32, usize, *mut c_void, *mut usize) -> i32;
    clCreateContext(Unused, u32, *const cl_device_id, Unused, Unused, *mut i32) -> cl_context;
    clCreateCommandQueueWithProperties(cl_context, cl_device_id, *const u64, *mut i32) -> cl_command_queue;
    clFinish(cl_command_queue) -> i32;
    clCreateProgramWithIL(cl_context, *const u8, usize, *mut i32) -> cl_program;
    clCreateProgramWithBinary(cl_context, u32, *const cl_device_id, *const usize, *const *const u8, *mut i32, *mut i32)
        -> cl_program;
    clBuildProgram(cl_program, u32, *const cl_device_id, *const c_char, Unused, Unused) -> i32;
    clGetProgramBuildInfo(cl_program, cl_device_id, u32, usize, *mut c_void, *mut usize) -> i32;
    clGetProgramInfo(cl_program, u32, usize, *mut c_void, *mut usize) -> i32;
    clGetDeviceFunctionPointerINTEL(cl_device_id, cl_program, *const c_char, *mut usize) -> i32;
    clReleaseProgram(cl_program) -> i32;
    clCreateKernel(cl_program, *const c_char, *mut i32) -> cl_kernel;
    clGetKernelInfo(cl_kernel, u32, usize, *mut c_void, *mut usize) -> i32;
    clSetKernelArg(cl_kernel, u32, usize, *const c_void) -> i32;
    clSetKernelArgMemPointerINTEL(cl_kernel, u32, *const c_void) -> i32;
    clReleaseKernel(cl_kernel) -> i32;
    clEnqueueNDRangeKernel(cl_command_queue, cl_kernel, u32, Unused, *const usize, *const usize, u32, Order, *mut cl_event)
        -> i32;
    clEnqueueMemcpyINTEL(cl_command_queue, u32, *mut c_void, *const c_void, usize, u32, Order, *mut cl_event) -> i32;
}

pub struct Runtime {
    pub cl: Functions,
    pub device: cl_device_id,
    pub context: cl_context,
}

// SAFETY: OpenCL devices and contexts may be used from any thread.
unsafe impl Send for Runtime {}
unsafe impl Sync for Runtime {}

static RUNTIME: OnceLock<Option<Runtime>> = OnceLock::new();

/// Opens the runtime that set-up installed, or else the system's.
pub fn start() -> Result {
    let open = || {
        let installed = zluda_paths::cpu_runtime().map(|folder| folder.join("lib").join(os::RUNTIME_LIBRARY));
        let path = installed.into_iter().chain(os::system_runtimes()).find(|path| path.exists());
        let opened = os::keeping_signal_handlers(|| Runtime::open(path.clone().unwrap_or(os::RUNTIME_LIBRARY.into())));
        if let (Err(cause), Some(path)) = (&opened, path) {
            // The runtime finds its own files by splitting /proc/self/maps at spaces.
            let has_space = cfg!(unix) && path.canonicalize().is_ok_and(|real| real.to_string_lossy().contains(' '));
            let hint = if has_space { "; it needs a path without spaces, which XDG_DATA_HOME can give it" } else { "" };
            eprintln!("zluda: cannot use {}: {cause}{hint}", path.display());
        }
        opened.ok().inspect(|_| crate::exit::close_queues_at_exit())
    };
    RUNTIME.get_or_init(open).as_ref().map(drop).ok_or(ZE_RESULT_ERROR_UNINITIALIZED)
}

pub fn runtime() -> &'static Runtime {
    RUNTIME.get().and_then(Option::as_ref).expect("zeInit comes first")
}

pub fn cl() -> &'static Functions {
    &runtime().cl
}

impl Runtime {
    fn open(path: PathBuf) -> std::result::Result<Self, Box<dyn std::error::Error>> {
        let library = std::mem::ManuallyDrop::new(os::open_library(&path)?);
        let cl = Functions::find(&library)?;
        let (mut platform, mut device) = (null_mut(), null_mut());
        // SAFETY: each call has room for the one item that it asks for.
        let context = unsafe {
            check((cl.clGetPlatformIDs)(1, &mut platform, null_mut()))
                .and_then(|()| check((cl.clGetDeviceIDs)(platform, CL_DEVICE_TYPE_CPU, 1, &mut device, null_mut())))
                .and_then(|()| create(|status| (cl.clCreateContext)(null(), 1, &device, null(), null(), status)))
        };
        Ok(Self { cl, device, context: context.map_err(|_| "it has no CPU device")? })
    }

    pub fn number<T: Default>(&self, what: cl_device_info) -> Result<T> {
        // SAFETY: the size is that of the place.
        number(|size, place, needed| unsafe { (self.cl.clGetDeviceInfo)(self.device, what, size, place, needed) })
    }

    pub fn text(&self, what: cl_device_info) -> Result<String> {
        // SAFETY: the size is that of the place.
        text(|size, place, needed| unsafe { (self.cl.clGetDeviceInfo)(self.device, what, size, place, needed) })
    }
}

pub fn check(status: i32) -> Result {
    Err(match status {
        CL_SUCCESS => return Ok(()),
        CL_OUT_OF_HOST_MEMORY => ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY,
        CL_OUT_OF_RESOURCES | CL_MEM_OBJECT_ALLOCATION_FAILURE => ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY,
        CL_BUILD_PROGRAM_FAILURE => ZE_RESULT_ERROR_MODULE_BUILD_FAILURE,
        CL_INVALID_BINARY => ZE_RESULT_ERROR_INVALID_NATIVE_BINARY,
        CL_INVALID_KERNEL_NAME => ZE_RESULT_ERROR_INVALID_KERNEL_NAME,
        CL_INVALID_ARG_SIZE => ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE,
        CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE => ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION,
        CL_INVALID_GLOBAL_WORK_SIZE => ZE_RESULT_ERROR_INVALID_GLOBAL_WIDTH_DIMENSION,
        _ => ZE_RESULT_ERROR_INVALID_ARGUMENT,
    })
}

/// Calls a function that reports its status through its last argument.
pub fn create<T>(call: impl FnOnce(*mut i32) -> T) -> Result<T> {
    let mut status = CL_SUCCESS;
    let object = call(&mut status);
    check(status).map(|()| object)
}

/// Calls a `clGet*Info` function with its last three arguments.
pub fn number<T: Default>(get: impl FnOnce(usize, *mut c_void, *mut usize) -> i32) -> Result<T> {
    let mut value = T::default();
    check(get(size_of::<T>(), (&raw mut value).cast(), null_mut())).map(|()| value)
}

/// Like [`number`], for a string.
pub fn text(get: impl Fn(usize, *mut c_void, *mut usize) -> i32) -> Result<String> {
    let mut size = 0;
    check(get(0, null_mut(), &mut size))?;
    let mut bytes = vec![0; size];
    check(get(size, bytes.as_mut_ptr().cast(), null_mut()))?;
    Ok(String::from_utf8_lossy(&bytes).trim_end_matches('\0').trim().to_owned())
}
