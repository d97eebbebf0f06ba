//! A module with one kernel.

use crate::sys::*;
use crate::{Context, Device, Error, Result, log_failure, text};
use std::ffi::CStr;
use std::ptr::null;
use std::sync::Arc;

#[derive(Clone, Copy)]
pub enum Code<'a> {
    /// It must be valid: Intel's compilers end the process on some invalid modules.
    SpirV { words: &'a [u32], options: &'a CStr },
    /// What [`Kernel::native_binary`] gave.
    Native(&'a [u8]),
}

#[derive(Clone, Debug)]
pub struct BuildError {
    pub cause: Error,
    pub log: String,
}

struct Module {
    context: Arc<Context>,
    handle: ze_module_handle_t,
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: its kernel is destroyed first.
        log_failure(unsafe { call!(self.context.api, zeModuleDestroy(self.handle)) });
    }
}

pub struct Kernel {
    module: Module,
    pub(crate) handle: ze_kernel_handle_t,
    /// What the driver already has, since telling it again is a large part of the cost of a launch.
    arguments: Vec<Option<u64>>,
    group_size: [u32; 3],
    pub sub_group_size: u32,
    pub max_group_size: u32,
    pub spill_bytes: u32,
}

impl Kernel {
    /// Gives the kernel and the compiler's log.
    pub fn build(
        context: &Arc<Context>,
        device: &Device,
        code: Code,
        entry: &CStr,
    ) -> std::result::Result<(Self, String), BuildError> {
        let (format, start, size, options) = match code {
            Code::SpirV { words, options } => {
                (ZE_MODULE_FORMAT_IL_SPIRV, words.as_ptr().cast(), size_of_val(words), options)
            }
            Code::Native(bytes) => (ZE_MODULE_FORMAT_NATIVE, bytes.as_ptr(), bytes.len(), c""),
        };
        let description = tagged!(ze_module_desc_t, ZE_STRUCTURE_TYPE_MODULE_DESC,
            format: format, inputSize: size, pInputModule: start, pBuildFlags: options.as_ptr());
        let (api, mut handle, mut log_handle) = (context.api, Default::default(), Default::default());
        let mut log = String::new();
        // SAFETY: the description's pointers outlive the call, and the log is read and destroyed only if it was made.
        let built = unsafe {
            let built =
                call!(api, zeModuleCreate(context.handle, device.handle, &description, &mut handle, &mut log_handle));
            if log_handle != Default::default() {
                log = text(&list!(api, zeModuleBuildLogGetString(log_handle), 0).unwrap_or_default());
                log_failure(call!(api, zeModuleBuildLogDestroy(log_handle)));
            }
            built
        };
        match built.and_then(|()| Self::new(Module { context: context.clone(), handle }, entry)) {
            Ok(kernel) => Ok((kernel, log)),
            Err(cause) => Err(BuildError { cause, log }),
        }
    }

    fn new(module: Module, entry: &CStr) -> Result<Self> {
        let api = module.context.api;
        let description = tagged!(ze_kernel_desc_t, ZE_STRUCTURE_TYPE_KERNEL_DESC, pKernelName: entry.as_ptr());
        let properties = tagged!(ze_kernel_properties_t, ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES);
        // Kernels reach memory through integers and stored pointers, so all of it has to be resident.
        let everything = ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST
            | ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE
            | ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED;
        // SAFETY: the module is live, and no other thread has the kernel yet.
        unsafe {
            let handle = get!(api, zeKernelCreate(module.handle, &description))?;
            let mut kernel = Self {
                module,
                handle,
                arguments: Vec::new(),
                group_size: [0; 3],
                sub_group_size: 0,
                max_group_size: 0,
                spill_bytes: 0,
            };
            call!(api, zeKernelSetIndirectAccess(handle, everything))?;
            let properties = get!(api, zeKernelGetProperties(handle), properties)?;
            kernel.arguments.resize(properties.numKernelArgs as usize, None);
            kernel.sub_group_size = properties.maxSubgroupSize;
            kernel.max_group_size = properties.maxSubgroupSize * properties.maxNumSubgroups;
            kernel.spill_bytes = properties.spillMemSize;
            Ok(kernel)
        }
    }

    pub fn native_binary(&self) -> Result<Vec<u8>> {
        // SAFETY: the module is live.
        unsafe { list!(self.module.context.api, zeModuleGetNativeBinary(self.module.handle), 0) }
    }

    /// Passes the low `size` bytes of `bits`, as a number or a pointer.
    pub fn set_value(&mut self, index: usize, bits: u64, size: usize) -> Result {
        self.set(index, bits, size.min(size_of::<u64>()), (&raw const bits).cast())
    }

    pub fn set_shared_memory(&mut self, index: usize, bytes: u32) -> Result {
        self.set(index, bytes.into(), bytes as usize, null())
    }

    fn set(&mut self, index: usize, key: u64, size: usize, value: *const c_void) -> Result {
        if self.arguments[index] != Some(key) {
            self.arguments[index] = None;
            // SAFETY: `value` is null or has `size` bytes, and `&mut self` keeps other threads out.
            unsafe {
                call!(self.module.context.api, zeKernelSetArgumentValue(self.handle, index as u32, size, value))
            }?;
            self.arguments[index] = Some(key);
        }
        Ok(())
    }

    pub fn set_group_size(&mut self, size @ [x, y, z]: [u32; 3]) -> Result {
        if self.group_size != size {
            // SAFETY: `&mut self` keeps other threads out.
            unsafe { call!(self.module.context.api, zeKernelSetGroupSize(self.handle, x, y, z)) }?;
            self.group_size = size;
        }
        Ok(())
    }

    /// How many groups of the size that was set can be resident at once.
    pub fn max_cooperative_groups(&mut self) -> Result<u32> {
        // SAFETY: `&mut self` keeps other threads out.
        unsafe { get!(self.module.context.api, zeKernelSuggestMaxCooperativeGroupCount(self.handle)) }
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        // SAFETY: whoever launched it promised to keep it until the launch ended.
        log_failure(unsafe { call!(self.module.context.api, zeKernelDestroy(self.handle)) });
    }
}
