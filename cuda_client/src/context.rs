//! Memory, modules and launches on the default stream.

use std::ffi::{CStr, CString};
use std::marker::PhantomData;
use std::ptr::null_mut;

use anyhow::{Context as _, Result};
use bytemuck::Pod;
use cuda_api::*;

use crate::{Api, check};

/// A device's primary context, current on the thread that made this value.
#[derive(Clone, Copy)]
pub struct Context {
    pub api: &'static Api,
    pub device: CUdevice,
    pub handle: CUcontext,
}

impl Context {
    pub fn primary(api: &'static Api, device: CUdevice) -> Result<Self> {
        let mut handle = CUcontext::default();
        // SAFETY: the one pointer is to a local.
        unsafe {
            check(api.cuInit(0), "cuInit")?;
            check(api.cuDevicePrimaryCtxRetain(&mut handle, device), "cuDevicePrimaryCtxRetain")?;
            check(api.cuCtxSetCurrent(handle), "cuCtxSetCurrent")?;
        }
        Ok(Self { api, device, handle })
    }

    pub fn device_name(&self) -> Result<String> {
        let mut name = [0u8; 256];
        // SAFETY: the length is the buffer's.
        check(unsafe { self.api.cuDeviceGetName(name.as_mut_ptr().cast(), 256, self.device) }, "cuDeviceGetName")?;
        Ok(CStr::from_bytes_until_nul(&name)?.to_string_lossy().into_owned())
    }

    pub fn attribute(&self, attribute: CUdevice_attribute) -> Result<i32> {
        let mut value = 0;
        // SAFETY: the pointer is to a local.
        check(unsafe { self.api.cuDeviceGetAttribute(&mut value, attribute, self.device) }, "cuDeviceGetAttribute")?;
        Ok(value)
    }

    pub fn synchronize(&self) -> Result<()> {
        // SAFETY: no arguments.
        check(unsafe { self.api.cuCtxSynchronize() }, "cuCtxSynchronize")
    }

    pub fn upload<T: Pod>(&self, values: &[T]) -> Result<Buffer<T>> {
        let mut address = 0;
        // SAFETY: the pointer is to a local.
        check(unsafe { self.api.cuMemAlloc_v2(&mut address, size_of_val(values).max(1)) }, "cuMemAlloc")?;
        let buffer = Buffer { api: self.api, address, length: values.len(), element: PhantomData };
        buffer.write(values)?;
        Ok(buffer)
    }

    pub fn zeroed<T: Pod>(&self, length: usize) -> Result<Buffer<T>> {
        self.upload(&vec![T::zeroed(); length])
    }

    /// A failure's message holds the status and the JIT log.
    pub fn load(&self, ptx: &str) -> Result<Module> {
        self.load_image(ptx.as_bytes())
    }

    /// Loads PTX, or a whole fatbin or cubin.
    pub fn load_image(&self, image: &[u8]) -> Result<Module> {
        let (text, mut handle, mut log) = ([image, b"\0"].concat(), CUmodule::default(), [0u8; 4096]);
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), std::ptr::without_provenance_mut(log.len())];
        // SAFETY: the text ends in NUL, and the options describe `log`.
        let status = unsafe {
            self.api.cuModuleLoadDataEx(&mut handle, text.as_ptr().cast(), 2, options.as_mut_ptr(), values.as_mut_ptr())
        };
        check(status, &format!("cuModuleLoadDataEx: {}", CStr::from_bytes_until_nul(&log)?.to_string_lossy()))?;
        Ok(Module { api: self.api, handle })
    }
}

/// Device memory, freed on drop.
pub struct Buffer<T> {
    api: &'static Api,
    pub address: CUdeviceptr,
    length: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    /// Overwrites the start of the buffer.
    pub fn write(&self, values: &[T]) -> Result<()> {
        assert!(values.len() <= self.length, "{} values do not fit in {}", values.len(), self.length);
        // SAFETY: the size is the slice's.
        let status = unsafe { self.api.cuMemcpyHtoD_v2(self.address, values.as_ptr().cast(), size_of_val(values)) };
        check(status, "cuMemcpyHtoD")
    }

    /// Waits for the default stream.
    pub fn read(&self) -> Result<Vec<T>> {
        let mut values = vec![T::zeroed(); self.length];
        // SAFETY: the size is the vector's, and any bytes are a valid `T`.
        let status =
            unsafe { self.api.cuMemcpyDtoH_v2(values.as_mut_ptr().cast(), self.address, size_of_val(&*values)) };
        check(status, "cuMemcpyDtoH")?;
        Ok(values)
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        // SAFETY: this buffer owns the allocation.
        let _ = unsafe { self.api.cuMemFree_v2(self.address) };
    }
}

/// Loaded code, unloaded on drop.
pub struct Module {
    api: &'static Api,
    pub handle: CUmodule,
}

impl Module {
    pub fn kernel(&self, name: &str) -> Result<Kernel<'_>> {
        let (symbol, mut handle) = (CString::new(name)?, CUfunction::default());
        // SAFETY: the name ends in NUL.
        let status = unsafe { self.api.cuModuleGetFunction(&mut handle, self.handle, symbol.as_ptr()) };
        check(status, "cuModuleGetFunction").with_context(|| format!("kernel {name}"))?;
        Ok(Kernel { module: self, handle, dynamic_shared_bytes: 0, stream: CUstream::default() })
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: this value owns the module, and its kernels borrow it.
        let _ = unsafe { self.api.cuModuleUnload(self.handle) };
    }
}

/// What can be passed to a kernel: plain data by value, or a buffer by its address.
pub trait Argument {
    fn bytes(&self) -> &[u8];
}

impl<T: Pod> Argument for T {
    fn bytes(&self) -> &[u8] {
        bytemuck::bytes_of(self)
    }
}

impl<T> Argument for Buffer<T> {
    fn bytes(&self) -> &[u8] {
        bytemuck::bytes_of(&self.address)
    }
}

#[derive(Clone, Copy)]
pub struct Kernel<'a> {
    module: &'a Module,
    pub handle: CUfunction,
    pub dynamic_shared_bytes: u32,
    pub stream: CUstream,
}

impl Kernel<'_> {
    /// # Safety
    /// The arguments match the kernel's parameters, and the kernel stays within the memory that they give it.
    pub unsafe fn launch(&self, grid: [u32; 3], block: [u32; 3], arguments: &[&dyn Argument]) -> Result<()> {
        let mut pointers: Vec<*mut c_void> = arguments.iter().map(|each| each.bytes().as_ptr() as _).collect();
        let ([gx, gy, gz], [bx, by, bz], api) = (grid, block, self.module.api);
        let (shared, pointers) = (self.dynamic_shared_bytes, pointers.as_mut_ptr());
        // SAFETY: by this method's contract.
        let status = unsafe {
            api.cuLaunchKernel(self.handle, gx, gy, gz, bx, by, bz, shared, self.stream, pointers, null_mut())
        };
        check(status, "cuLaunchKernel")
    }
}
