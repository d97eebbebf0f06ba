//! A program in one context.

use super::{Kernel, Program};
use crate::handle::object;
use crate::memory::{Allocation, Block, Kind, Reference};
use crate::prelude::*;
use crate::work::Shape;
use rustc_hash::FxHashMap;
use std::ffi::CStr;
use std::ops::Deref;

/// The one allocation that holds a program's variables.
pub struct Variables(Arc<Allocation>);

impl Variables {
    /// `None` for a program that has none.
    pub fn new(program: &Program, device: &'static Device, context: CUcontext) -> Result<Option<Arc<Self>>> {
        let (data, managed) = (program.ptx.data(), program.has_managed_variables());
        if data.size == 0 {
            return Ok(None);
        }
        let kind = if managed { ze::MemoryKind::Shared } else { ze::MemoryKind::Device };
        let block = Block::aligned(device, kind, data.size as usize, data.alignment as usize)?;
        let (address, size) = (block.address(), block.size());
        device.clear(address, size)?;
        device.write(address, &data.image(address))?;
        let allocation = Allocation::new(address, size, Kind::Variables { managed }, device, context, block).add()?;
        Ok(Some(Arc::new(Self(allocation))))
    }

    /// Gives all but the managed variables their first values again.
    pub fn reset_unmanaged(&self, program: &Program) -> Result {
        let (data, device) = (program.ptx.data(), self.device);
        let image = data.image(self.address);
        data.variables.iter().filter(|variable| !variable.managed && variable.size > 0).try_for_each(|variable| {
            let (address, size) = (self.address + variable.offset, variable.size as usize);
            let rest = image.get(variable.offset as usize..).unwrap_or_default();
            device.clear(address, size)?;
            device.write(address, &rest[..size.min(rest.len())])
        })
    }
}

impl Deref for Variables {
    type Target = Allocation;

    fn deref(&self) -> &Allocation {
        &self.0
    }
}

impl Drop for Variables {
    fn drop(&mut self) {
        // Destroying the context may have removed it already.
        let _ = Allocation::remove(self.address, |_| true);
    }
}

pub struct Module {
    pub handle: CUmodule,
    pub context: Arc<Context>,
    pub program: Arc<Program>,
    pub library: Option<CUlibrary>,
    variables: Option<Arc<Variables>>,
    references: Arc<[Arc<Reference>]>,
    functions: RwLock<FxHashMap<usize, Arc<Function>>>,
}
object!(Module, CUmodule, InvalidHandle);

/// It keeps what a launch needs, so queued work outlives the unloading of its module.
pub struct Function {
    pub handle: CUfunction,
    pub module: CUmodule,
    pub context: Arc<Context>,
    pub kernel: Arc<Kernel>,
    pub variables: Option<Arc<Variables>>,
    pub references: Arc<[Arc<Reference>]>,
    /// What the calls from before `cuLaunchKernel` have said about the next launch.
    pub next_launch: Mutex<(Shape, Vec<u8>)>,
}
object!(Function, CUfunction, InvalidHandle);

impl Module {
    pub fn load(context: Arc<Context>, program: Arc<Program>) -> Result<Arc<Self>> {
        let variables = Variables::new(&program, context.device, context.handle)?;
        Ok(Self::new(context, program, variables, None))
    }

    pub(super) fn new(
        context: Arc<Context>,
        program: Arc<Program>,
        variables: Option<Arc<Variables>>,
        library: Option<CUlibrary>,
    ) -> Arc<Self> {
        let declared = program.ptx.data().references.iter();
        let references = declared.map(|it| Reference::create(context.clone(), it.is_surface, false)).collect();
        Self { handle: unique(), context, program, library, variables, references, functions: RwLock::default() }
            .register()
    }

    /// Ends the handles that came from the module, once its own has ended.
    pub fn release(&self) {
        // A failed context runs nothing more.
        let _ = self.variables.clone().map(|variables| self.context.keep_for_queued_work(variables));
        self.references.iter().for_each(|reference| _ = Reference::unregister(reference.handle));
        self.functions.write().drain().for_each(|(_, function)| _ = Function::unregister(function.handle));
        self.library.and_then(|library| super::Library::find(library).ok()).inspect(|library| library.forget(self));
    }

    pub fn function(&self, index: usize) -> Arc<Function> {
        if let Some(function) = self.functions.read().get(&index) {
            return function.clone();
        }
        let new = || {
            let (context, variables) = (self.context.clone(), self.variables.clone());
            let kernel = self.program.kernel(index, context.device);
            Function {
                handle: unique(),
                module: self.handle,
                context,
                kernel,
                variables,
                references: self.references.clone(),
                next_launch: Mutex::default(),
            }
            .register()
        };
        self.functions.write().entry(index).or_insert_with(new).clone()
    }

    pub fn reference(&self, name: &CStr, is_surface: bool) -> Result<&Reference> {
        let mut declared = self.program.ptx.data().references.iter();
        let index = declared.position(|it| it.name.as_bytes() == name.to_bytes() && it.is_surface == is_surface);
        Ok(&self.references[index.ok_or(NotFound)?])
    }

    /// A variable's address and size.
    pub fn variable(&self, name: &CStr) -> Result<(u64, usize)> {
        locate(&self.program, self.variables.as_deref(), name)
    }
}

pub(super) fn locate(program: &Program, variables: Option<&Variables>, name: &CStr) -> Result<(u64, usize)> {
    let variable = program.find_variable(name)?;
    Ok((variables.ok_or(NotFound)?.address + variable.offset, variable.size as usize))
}
