//! Kernels and their launches.

use crate::device::{limits, threads};
use crate::executor::{Executor, Threads};
use crate::fault::Guarded;
use crate::module::Module;
use crate::opencl::{self, check, cl, create, runtime};
use crate::pace::Pace;
use crate::{Result, destroy, into_handle, object, put};
use level_zero_sys::*;
use opencl_sys::*;
use parking_lot::Mutex;
use std::ffi::{CStr, CString};
use std::ptr::{null, null_mut};
use std::sync::Arc;
use std::time::Instant;

/// One thread runs a kernel whose work-items together take at most this many steps.
const SMALL_WORK: usize = 1 << 18;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Argument {
    is_pointer: bool,
    /// The size of the value, or of the shared memory. Zero until it is set.
    pub size: usize,
    /// `None` for shared memory.
    pub bits: Option<usize>,
}

pub struct Kernel {
    pub code: Arc<Code>,
    /// Queued launches share them until one changes.
    pub arguments: Arc<[Argument]>,
    pub indirect_access: ze_kernel_indirect_access_flags_t,
    group_size: [u32; 3],
    sub_group_size: u32,
}

pub struct Code {
    pub name: CString,
    /// First, so that it goes before another kernel can get the same addresses.
    _guarded: Guarded,
    program: cl_program,
    work: u32,
    /// For a kernel that ends on any number of threads.
    pace: Option<Mutex<Pace>>,
    /// Arguments are state of the runtime's kernel, so a thread that launches has one to itself.
    spare: Mutex<Vec<Instance>>,
}

// SAFETY: OpenCL programs may be used from any thread, and kernels from one at a time.
unsafe impl Send for Code {}
unsafe impl Sync for Code {}

struct Instance {
    kernel: cl_kernel,
    arguments: Vec<Argument>,
}

impl Instance {
    fn new(program: cl_program, name: &CStr) -> Result<Self> {
        let kernel = create(|status| unsafe { (cl().clCreateKernel)(program, name.as_ptr(), status) })?;
        let mut instance = Self { kernel, arguments: Vec::new() };
        let count: u32 = opencl::number(|size, place, needed| unsafe {
            (cl().clGetKernelInfo)(kernel, CL_KERNEL_NUM_ARGS, size, place, needed)
        })?;
        instance.arguments.resize(count as usize, Argument::default());
        Ok(instance)
    }

    /// Gives the argument with its kind filled in.
    fn set(&mut self, index: usize, mut argument: Argument) -> Result<Argument> {
        let value = argument.bits.as_ref().map_or(null(), |bits| (&raw const *bits).cast());
        if !argument.is_pointer {
            // The runtime describes no argument of a SPIR-V kernel. It shows a pointer by asking for a buffer object.
            match unsafe { (cl().clSetKernelArg)(self.kernel, index as u32, argument.size, value) } {
                CL_INVALID_MEM_OBJECT => argument.is_pointer = true,
                status => check(status)?,
            }
        }
        if argument.is_pointer {
            let pointer = argument.bits.unwrap_or(0) as _;
            check(unsafe { (cl().clSetKernelArgMemPointerINTEL)(self.kernel, index as u32, pointer) })?;
        }
        self.arguments[index] = argument;
        Ok(argument)
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        unsafe { (cl().clReleaseKernel)(self.kernel) };
    }
}

impl Code {
    fn with_instance<T>(&self, work: impl FnOnce(&mut Instance) -> Result<T>) -> Result<T> {
        let spare = self.spare.lock().pop();
        let mut instance = spare.map_or_else(|| Instance::new(self.program, &self.name), Ok)?;
        let result = work(&mut instance);
        self.spare.lock().push(instance);
        result
    }
}

pub struct Launch {
    code: Arc<Code>,
    arguments: Arc<[Argument]>,
    group_size: [u32; 3],
    groups: [u32; 3],
}

impl Launch {
    pub fn new(kernel: &Kernel, groups: [u32; 3]) -> Self {
        Self { code: kernel.code.clone(), arguments: kernel.arguments.clone(), group_size: kernel.group_size, groups }
    }

    /// Returns when they have ended.
    pub fn run_all(mut launches: impl ExactSizeIterator<Item = Self>) -> Result {
        let is_alone = launches.len() == 1;
        Executor::with(|executor| launches.try_for_each(|launch| launch.run(executor, is_alone)))
    }

    fn run(self, executor: &mut Executor, is_alone: bool) -> Result {
        let items = self.groups.into_iter().chain(self.group_size).map(|size| size as usize);
        if items.fold(self.code.work as usize, usize::saturating_mul) <= SMALL_WORK
            || self.groups == [1; 3]
            || threads()? == 1
        {
            return self.enqueue(executor, Threads::One);
        }
        let Some(pace) = &self.code.pace else { return self.enqueue(executor, Threads::All) };
        let inputs = (self.arguments.clone(), self.groups);
        let threads = pace.lock().threads(&inputs);
        if threads == Threads::One {
            executor.finish()?;
        }
        let start = Instant::now();
        self.enqueue(executor, threads)?;
        // Among others, one that is shared cannot be timed without holding up the next.
        if is_alone || threads == Threads::One {
            executor.finish()?;
            pace.lock().note(inputs, start.elapsed());
        }
        Ok(())
    }

    fn enqueue(&self, executor: &mut Executor, threads: Threads) -> Result {
        let local = self.group_size.map(|size| size as usize);
        let global: [usize; 3] = std::array::from_fn(|axis| self.groups[axis] as usize * local[axis]);
        let (global, local) = (global.as_ptr(), local.as_ptr());
        let result = self.code.with_instance(|instance| {
            for (index, &argument) in self.arguments.iter().enumerate() {
                if instance.arguments[index] != argument {
                    instance.set(index, argument)?;
                }
            }
            executor.enqueue(threads, |queue| unsafe {
                (cl().clEnqueueNDRangeKernel)(queue, instance.kernel, 3, null(), global, local, 0, null(), null_mut())
            })
        });
        result.inspect_err(|error| {
            eprintln!("zluda: kernel {} did not start: {error:?}", self.code.name.to_string_lossy())
        })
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
    let (module, name) = unsafe { (object::<Module>(module), CStr::from_ptr((*description).pKernelName)) };
    let (program, mut entry) = (module.program, 0);
    let instance = Instance::new(program, name)?;
    check(unsafe { (cl().clGetDeviceFunctionPointerINTEL)(runtime().device, program, name.as_ptr(), &mut entry) })?;
    let guarded = Guarded::new(&name.to_string_lossy(), entry, module.binary_bytes()?);
    let kernel = Kernel {
        arguments: instance.arguments[..].into(),
        code: Arc::new(Code {
            name: name.into(),
            _guarded: guarded,
            program,
            work: module.work,
            pace: (!module.may_wait).then(Mutex::default),
            spare: Mutex::new(vec![instance]),
        }),
        indirect_access: 0,
        group_size: [1; 3],
        sub_group_size: module.sub_group_size.max(1),
    };
    unsafe { put(out, into_handle(kernel)) }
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

/// Values have at most eight bytes here.
pub unsafe fn zeKernelSetArgumentValue(
    kernel: ze_kernel_handle_t,
    index: u32,
    size: usize,
    value: *const c_void,
) -> Result {
    let (kernel, index) = (unsafe { kernel_mut(kernel) }, index as usize);
    let old = *kernel.arguments.get(index).ok_or(ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX)?;
    let mut new = Argument { size, bits: None, ..old };
    if !value.is_null() {
        let mut bytes = [0; _];
        let place = bytes.get_mut(..size).ok_or(ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE)?;
        place.copy_from_slice(unsafe { std::slice::from_raw_parts(value.cast(), size) });
        new.bits = Some(usize::from_le_bytes(bytes));
    }
    // Only the runtime can check a size.
    if size != old.size {
        new = kernel.code.with_instance(|instance| instance.set(index, new))?;
    }
    Arc::make_mut(&mut kernel.arguments)[index] = new;
    Ok(())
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
