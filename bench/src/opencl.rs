//! A workload's twin through OpenCL. Objects live until the process ends.

use std::ffi::{CString, c_char, c_void};
use std::fs;
use std::path::Path;
use std::ptr::{null, null_mut};

use anyhow::{Context, Result, ensure};
use libloading::Library;

use crate::workload::{Argument, Prepared, Workload};

type Handle = *mut c_void;

const DEVICE_TYPE_CPU: u64 = 2;
const DEVICE_TYPE_GPU: u64 = 4;
const DEVICE_VENDOR_ID: u32 = 0x1001;
const IMAGE_2D: usize = 0x10f1;
const RED_FLOATS: [u32; 2] = [0x10b0, 0x10de];
const INTEL: u32 = 0x8086;
const MEM_COPY_HOST_PTR: u64 = 1 << 5;
const PROGRAM_BINARIES: u32 = 0x1166;
const PROGRAM_BINARY_SIZES: u32 = 0x1165;
const PROGRAM_BUILD_LOG: u32 = 0x1183;

macro_rules! functions {
    ($(fn $name:ident($($parameter:ty),*) -> $result:ty;)*) => {
        #[allow(non_snake_case)]
        struct Functions {
            $($name: unsafe extern "system" fn($($parameter),*) -> $result,)*
        }

        impl Functions {
            fn load(library: &'static Library) -> Result<Self> {
                // SAFETY: the signatures are those of the OpenCL specification.
                unsafe { Ok(Self { $($name: *library.get(stringify!($name).as_bytes())?,)* }) }
            }
        }
    };
}

functions! {
    fn clGetPlatformIDs(u32, *mut Handle, *mut u32) -> i32;
    fn clGetDeviceIDs(Handle, u64, u32, *mut Handle, *mut u32) -> i32;
    fn clGetDeviceInfo(Handle, u32, usize, *mut u32, *mut usize) -> i32;
    fn clCreateContext(*const isize, u32, *const Handle, Handle, Handle, *mut i32) -> Handle;
    fn clCreateCommandQueueWithProperties(Handle, Handle, *const u64, *mut i32) -> Handle;
    fn clCreateProgramWithSource(Handle, u32, *const *const c_char, *const usize, *mut i32) -> Handle;
    fn clCreateProgramWithBinary(Handle, u32, *const Handle, *const usize, *const *const u8, Handle, *mut i32) -> Handle;
    fn clGetProgramInfo(Handle, u32, usize, *mut c_void, *mut usize) -> i32;
    fn clBuildProgram(Handle, u32, *const Handle, *const c_char, Handle, Handle) -> i32;
    fn clGetProgramBuildInfo(Handle, Handle, u32, usize, *mut u8, *mut usize) -> i32;
    fn clCreateKernel(Handle, *const c_char, *mut i32) -> Handle;
    fn clCreateBuffer(Handle, u64, usize, *const u32, *mut i32) -> Handle;
    fn clCreateImage(Handle, u64, *const [u32; 2], *const [usize; 9], *const u32, *mut i32) -> Handle;
    fn clSetKernelArg(Handle, u32, usize, *const c_void) -> i32;
    fn clEnqueueNDRangeKernel(Handle, Handle, u32, *const usize, *const usize, *const usize, u32, Handle, Handle) -> i32;
    fn clEnqueueReadBuffer(Handle, Handle, u32, usize, usize, *mut u32, u32, Handle, Handle) -> i32;
    fn clEnqueueWriteBuffer(Handle, Handle, u32, usize, usize, *const u32, u32, Handle, Handle) -> i32;
    fn clEnqueueCopyBuffer(Handle, Handle, Handle, usize, usize, usize, u32, Handle, Handle) -> i32;
    fn clEnqueueFillBuffer(Handle, Handle, *const u32, usize, usize, usize, u32, Handle, Handle) -> i32;
    fn clFinish(Handle) -> i32;
}

fn check(status: i32, what: &str) -> Result<()> {
    ensure!(status == 0, "OpenCL error {status} from {what}");
    Ok(())
}

fn create(what: &str, call: impl FnOnce(*mut i32) -> Handle) -> Result<Handle> {
    let mut status = 0;
    let handle = call(&mut status);
    check(status, what).map(|()| handle)
}

/// The options with which a twin is built.
pub fn build_options(index_type: &str) -> String {
    format!("-cl-std=CL3.0 -Dindex_t={index_type}")
}

pub struct OpenCl {
    cl: Functions,
    device: Handle,
    context: Handle,
    queue: Handle,
}

impl OpenCl {
    /// Intel's CPU runtime, which is also what our CPU driver runs on, or else the system's first Intel GPU.
    pub fn on(cpu: bool) -> Result<Self> {
        match cpu {
            true => Self::open(&zluda_setup::cpu_runtime::library()?, DEVICE_TYPE_CPU),
            false => Self::open(Path::new("libOpenCL.so.1"), DEVICE_TYPE_GPU),
        }
    }

    fn open(path: &Path, device_type: u64) -> Result<Self> {
        // SAFETY: an OpenCL library's initialisers have no preconditions; every pointer is to a local of the stated
        // size.
        unsafe {
            let cl = Functions::load(Box::leak(Box::new(Library::new(path)?)))?;
            let mut platforms = [null_mut(); 16];
            check((cl.clGetPlatformIDs)(16, platforms.as_mut_ptr(), null_mut()), "listing platforms")?;
            let device = platforms.into_iter().take_while(|platform| !platform.is_null()).find_map(|platform| {
                let (mut device, mut vendor) = (null_mut(), 0);
                let found = (cl.clGetDeviceIDs)(platform, device_type, 1, &mut device, null_mut()) == 0
                    && (cl.clGetDeviceInfo)(device, DEVICE_VENDOR_ID, 4, &mut vendor, null_mut()) == 0;
                (found && (device_type == DEVICE_TYPE_CPU || vendor == INTEL)).then_some(device)
            });
            let device = device.context("OpenCL does not offer the device that CUDA runs on")?;
            let context = create("a context", |s| (cl.clCreateContext)(null(), 1, &device, null_mut(), null_mut(), s))?;
            let queue = create("a queue", |s| (cl.clCreateCommandQueueWithProperties)(context, device, null(), s))?;
            Ok(Self { cl, device, context, queue })
        }
    }

    pub fn buffer(&self, words: &[u32]) -> Result<Buffer<'_>> {
        let (bytes, data) = (size_of_val(words), words.as_ptr());
        // SAFETY: the size is that of the data.
        let handle = create("a buffer", |s| unsafe {
            (self.cl.clCreateBuffer)(self.context, MEM_COPY_HOST_PTR, bytes, data, s)
        })?;
        Ok(Buffer { opencl: self, handle, bytes })
    }

    pub fn prepare<'a>(&'a self, workload: &'a Workload, index_type: &str) -> Result<Twin<'a>> {
        self.twin(workload, self.build(workload, index_type)?)
    }

    /// Like [`OpenCl::prepare`], from what [`Twin::binary`] gave.
    pub fn reload<'a>(&'a self, workload: &'a Workload, binary: &[u8]) -> Result<Twin<'a>> {
        let (Self { cl, device, context, .. }, none) = (self, null_mut());
        // SAFETY: the size is that of the binary.
        unsafe {
            let program = create("a program", |s| {
                (cl.clCreateProgramWithBinary)(*context, 1, device, &binary.len(), &binary.as_ptr(), none, s)
            })?;
            check((cl.clBuildProgram)(program, 1, device, null(), none, none), "reloading")?;
            self.twin(workload, program)
        }
    }

    fn twin<'a>(&'a self, workload: &'a Workload, program: Handle) -> Result<Twin<'a>> {
        let (cl, name) = (&self.cl, CString::new(workload.name)?);
        let mut buffers = Vec::new();
        // SAFETY: the name ends in NUL, and each size is that of the data beside it.
        unsafe {
            let kernel = create("a kernel", |s| (cl.clCreateKernel)(program, name.as_ptr(), s))?;
            for (index, argument) in (0..).zip(&workload.arguments) {
                let status = match argument {
                    Argument::Scalar(word) => (cl.clSetKernelArg)(kernel, index, 4, std::ptr::from_ref(word).cast()),
                    Argument::Buffer(words) => {
                        let buffer = buffers.push_mut(self.buffer(words)?).handle;
                        (cl.clSetKernelArg)(kernel, index, size_of::<Handle>(), (&raw const buffer).cast())
                    }
                    Argument::Image(texels) => {
                        let side = texels.len().isqrt();
                        let shape = [IMAGE_2D, side, side, 0, 0, 0, 0, 0, 0];
                        let image = create("an image", |s| {
                            (cl.clCreateImage)(self.context, MEM_COPY_HOST_PTR, &RED_FLOATS, &shape, texels.as_ptr(), s)
                        })?;
                        (cl.clSetKernelArg)(kernel, index, size_of::<Handle>(), (&raw const image).cast())
                    }
                };
                check(status, "an argument")?;
            }
            Ok(Twin { opencl: self, workload, program, kernel, buffers })
        }
    }

    fn build(&self, workload: &Workload, index_type: &str) -> Result<Handle> {
        let Self { cl, device, context, .. } = self;
        let (source, options) =
            (CString::new(fs::read(workload.source("cl"))?)?, CString::new(build_options(index_type))?);
        let (mut log, mut length) = (vec![0; 1 << 16], 0);
        // SAFETY: the texts end in NUL, and the log's size is its own.
        unsafe {
            let program =
                create("a program", |s| (cl.clCreateProgramWithSource)(*context, 1, &source.as_ptr(), null(), s))?;
            let status = (cl.clBuildProgram)(program, 1, device, options.as_ptr(), null_mut(), null_mut());
            (cl.clGetProgramBuildInfo)(program, *device, PROGRAM_BUILD_LOG, log.len(), log.as_mut_ptr(), &mut length);
            log.truncate(length);
            check(status, &format!("building:\n{}", String::from_utf8_lossy(&log))).map(|()| program)
        }
    }
}

pub struct Twin<'a> {
    opencl: &'a OpenCl,
    workload: &'a Workload,
    program: Handle,
    kernel: Handle,
    buffers: Vec<Buffer<'a>>,
}

impl Twin<'_> {
    pub fn binary(&self) -> Result<Vec<u8>> {
        // SAFETY: for one device, each answer is one word. The second names a place of the size that the first gave.
        let ask = |what, word: &mut usize| unsafe {
            let status = (self.opencl.cl.clGetProgramInfo)(self.program, what, 8, (&raw mut *word).cast(), null_mut());
            check(status, "the binary")
        };
        let mut size = 0;
        ask(PROGRAM_BINARY_SIZES, &mut size)?;
        let mut binary = vec![0; size];
        ask(PROGRAM_BINARIES, &mut (binary.as_mut_ptr() as usize)).map(|()| binary)
    }
}

impl Prepared for Twin<'_> {
    fn launch(&self) -> Result<()> {
        let OpenCl { cl, queue, .. } = self.opencl;
        let local = self.workload.block.map(|size| size as usize);
        let global = [0, 1].map(|axis| local[axis] * self.workload.grid[axis] as usize);
        let axes = if global[1] == 1 { 1 } else { 2 };
        let (global, local, none) = (global.as_ptr(), local.as_ptr(), null_mut());
        // SAFETY: both arrays have `axes` elements, and the suite describes each kernel's arguments.
        let status =
            unsafe { (cl.clEnqueueNDRangeKernel)(*queue, self.kernel, axes, null(), global, local, 0, none, none) };
        check(status, "a launch")
    }

    fn wait(&self) -> Result<()> {
        // SAFETY: the queue is live.
        check(unsafe { (self.opencl.cl.clFinish)(self.opencl.queue) }, "waiting")
    }

    fn buffers(&self) -> Result<Vec<Vec<u32>>> {
        let read = |buffer: &Buffer| {
            let mut words = vec![0; buffer.bytes / 4];
            buffer.read(&mut words).map(|()| words)
        };
        self.buffers.iter().map(read).collect()
    }
}

/// Each method waits for its command.
pub struct Buffer<'a> {
    opencl: &'a OpenCl,
    handle: Handle,
    bytes: usize,
}

impl Buffer<'_> {
    pub fn read(&self, words: &mut [u32]) -> Result<()> {
        let (OpenCl { cl, queue, .. }, size, none) = (self.opencl, size_of_val(words), null_mut());
        // SAFETY: the read blocks, and its size is that of the words.
        check(
            unsafe { (cl.clEnqueueReadBuffer)(*queue, self.handle, 1, 0, size, words.as_mut_ptr(), 0, none, none) },
            "a read",
        )
    }

    pub fn write(&self, words: &[u32]) -> Result<()> {
        let (OpenCl { cl, queue, .. }, size, none) = (self.opencl, size_of_val(words), null_mut());
        // SAFETY: the write blocks, and its size is that of the words.
        check(
            unsafe { (cl.clEnqueueWriteBuffer)(*queue, self.handle, 1, 0, size, words.as_ptr(), 0, none, none) },
            "a write",
        )
    }

    pub fn copy_to(&self, other: &Self) -> Result<()> {
        let (OpenCl { cl, queue, .. }, none) = (self.opencl, null_mut());
        // SAFETY: the handles are live.
        unsafe {
            check(
                (cl.clEnqueueCopyBuffer)(*queue, self.handle, other.handle, 0, 0, self.bytes, 0, none, none),
                "a copy",
            )?;
            check((cl.clFinish)(*queue), "waiting")
        }
    }

    pub fn fill(&self, word: u32) -> Result<()> {
        let (OpenCl { cl, queue, .. }, none) = (self.opencl, null_mut());
        // SAFETY: the handles are live, and the pattern has four bytes.
        unsafe {
            check((cl.clEnqueueFillBuffer)(*queue, self.handle, &word, 4, 0, self.bytes, 0, none, none), "a fill")?;
            check((cl.clFinish)(*queue), "waiting")
        }
    }
}
