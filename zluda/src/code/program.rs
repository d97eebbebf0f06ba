//! Parsed PTX.

use super::{Kernel, cache};
use crate::os;
use crate::prelude::*;
use crate::settings::settings;
use rustc_hash::FxHashMap;
use std::ffi::CStr;

/// Why code could not be loaded, for the JIT log.
pub struct LoadError {
    pub code: Error,
    pub message: String,
}

impl From<Error> for LoadError {
    fn from(code: Error) -> Self {
        Self { code, message: String::new() }
    }
}

impl From<image::Error> for LoadError {
    fn from(error: image::Error) -> Self {
        Self { code: if error == image::Error::NoPtx { NoBinary } else { InvalidImage }, message: error.to_string() }
    }
}

impl From<ptx::Error> for LoadError {
    fn from(error: ptx::Error) -> Self {
        let code = if error.kind == ptx::ErrorKind::Unsupported { NotSupported } else { InvalidPtx };
        Self { code, message: error.to_string() }
    }
}

impl LoadError {
    /// Tells the user, since few programs show the JIT log.
    pub fn report(&self) -> Error {
        if !self.message.is_empty() {
            log::error!("{}", self.message);
        }
        self.code
    }
}

pub struct Program {
    pub ptx: Arc<ptx::Module>,
    /// Of the text and of the compiler.
    digest: blake3::Hash,
    /// By index and device.
    kernels: Mutex<FxHashMap<(usize, CUdevice), Arc<Kernel>>>,
}

impl Program {
    pub fn link(texts: Vec<String>) -> std::result::Result<Arc<Self>, LoadError> {
        let digest = cache::key(texts.iter().map(String::as_bytes).chain([env!("COMPILER_ID").as_bytes()]));
        let ptx = os::on_own_thread(|| ptx::Module::link(texts))??;
        Ok(Arc::new(Self { ptx: Arc::new(ptx), digest, kernels: Mutex::default() }))
    }

    /// # Safety
    /// As for [`image::ptx_at`].
    pub unsafe fn from_image(image: *const c_void) -> std::result::Result<Arc<Self>, LoadError> {
        valid(!image.is_null())?;
        // SAFETY: by this function's contract.
        Self::link(unsafe { image::ptx_at(image, settings().architecture) }?)
    }

    pub fn from_file(path: &CStr) -> std::result::Result<Arc<Self>, LoadError> {
        Self::link(image::ptx(&Self::read_file(path)?, settings().architecture)?)
    }

    pub fn read_file(path: &CStr) -> Result<Vec<u8>> {
        // A device or a pipe may never end.
        let path = os::path(path);
        path.is_file().then(|| std::fs::read(path).ok()).flatten().ok_or(FileNotFound)
    }

    pub fn find_kernel(&self, name: &CStr) -> Result<usize> {
        name.to_str().ok().and_then(|name| self.ptx.find_kernel(name)).ok_or(NotFound)
    }

    pub fn find_variable(&self, name: &CStr) -> Result<&ptx::Variable> {
        name.to_str().ok().and_then(|name| self.ptx.data().find(name)).ok_or(NotFound)
    }

    pub fn has_managed_variables(&self) -> bool {
        self.ptx.data().variables.iter().any(|variable| variable.managed)
    }

    pub fn kernel(&self, index: usize, device: &'static Device) -> Arc<Kernel> {
        let new = || Arc::new(Kernel::new(self.ptx.clone(), self.digest, index, device));
        self.kernels.lock().entry((index, device.ordinal)).or_insert_with(new).clone()
    }
}
