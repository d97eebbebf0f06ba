//! Code that belongs to no context: libraries, and the state of a link.

use super::module::{Variables, locate};
use super::{Function, Kernel, Module, Program};
use crate::handle::object;
use crate::prelude::*;
use rustc_hash::FxHashMap;
use std::ffi::CStr;

pub struct Library {
    pub handle: CUlibrary,
    pub program: Arc<Program>,
    /// Managed variables have one address in all contexts, so a program with any has only one set of variables.
    common_variables: Option<Arc<Variables>>,
    modules: Mutex<Vec<Arc<Module>>>,
    kernels: Mutex<FxHashMap<usize, CUkernel>>,
}
object!(Library, CUlibrary, InvalidHandle);

pub struct LibraryKernel {
    pub handle: CUkernel,
    pub library: Arc<Library>,
    index: usize,
}
object!(LibraryKernel, CUkernel, InvalidHandle);

impl Library {
    pub fn load(program: Arc<Program>) -> Result<Arc<Self>> {
        let mut common_variables = None;
        if program.has_managed_variables() {
            let device = current::any_context().map_or(Device::get(0), |context| Ok(context.device))?;
            common_variables = Variables::new(&program, device, CUcontext::default())?;
        }
        Ok(Self { handle: unique(), program, common_variables, modules: Mutex::default(), kernels: Mutex::default() }
            .register())
    }

    /// Ends the handles that came from the library, once its own has ended.
    pub fn release(&self) {
        self.kernels.lock().drain().for_each(|(_, kernel)| _ = LibraryKernel::unregister(kernel));
        let modules = std::mem::take(&mut *self.modules.lock());
        modules.iter().flat_map(|module| Module::unregister(module.handle)).for_each(|module| module.release());
    }

    pub(super) fn forget(&self, module: &Module) {
        self.modules.lock().retain(|known| known.handle != module.handle);
    }

    pub fn module(&self, context: &Arc<Context>) -> Result<Arc<Module>> {
        let mut modules = self.modules.lock();
        if let Some(module) = modules.iter().find(|module| module.context.id == context.id) {
            return Ok(module.clone());
        }
        let variables = match &self.common_variables {
            // A context that is gone, as after a reset, may have changed them.
            Some(common) if modules.is_empty() => {
                common.reset_unmanaged(&self.program).map(|()| Some(common.clone()))?
            }
            Some(common) => Some(common.clone()),
            None => Variables::new(&self.program, context.device, context.handle)?,
        };
        let module = Module::new(context.clone(), self.program.clone(), variables, Some(self.handle));
        modules.push(module.clone());
        Ok(module)
    }

    pub fn kernel(self: &Arc<Self>, index: usize) -> CUkernel {
        let new = || LibraryKernel { handle: unique(), library: self.clone(), index }.register().handle;
        *self.kernels.lock().entry(index).or_insert_with(new)
    }

    /// A managed variable's address and size.
    pub fn managed_variable(&self, name: &CStr) -> Result<(u64, usize)> {
        ensure(self.program.find_variable(name)?.managed, NotFound)?;
        locate(&self.program, self.common_variables.as_deref(), name)
    }
}

impl LibraryKernel {
    pub fn on(&self, device: &'static Device) -> Arc<Kernel> {
        self.library.program.kernel(self.index, device)
    }

    pub fn function(&self, context: &Arc<Context>) -> Result<Arc<Function>> {
        Ok(self.library.module(context)?.function(self.index))
    }
}

impl Function {
    /// Calls that take a function also take a library's kernel, which then means its function in `context`.
    pub fn resolve(handle: CUfunction, context: impl FnOnce() -> Result<Arc<Context>>) -> Result<Arc<Self>> {
        Self::find(handle).or_else(|_| LibraryKernel::find(CUkernel(handle.0))?.function(&context()?))
    }

    /// The library's kernel that this function stands for, if it comes from one.
    pub fn library_kernel(&self) -> Option<CUkernel> {
        let library = Library::find(Module::find(self.module).ok()?.library?).ok()?;
        Some(library.kernel(self.kernel.index))
    }
}

pub struct Linker {
    pub handle: CUlinkState,
    /// The JIT options, as pairs of the option and the address of its value, which the caller keeps.
    pub options: Vec<(CUjit_option, usize)>,
    pub texts: Mutex<Vec<String>>,
    /// What `cuLinkComplete` gave.
    pub images: Mutex<Vec<Vec<u8>>>,
}
object!(Linker, CUlinkState, InvalidHandle);
