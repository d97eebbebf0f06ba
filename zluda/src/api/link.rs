//! Linking. The result is an image of our own that holds all the PTX, and is linked again when it is loaded.

use super::module::{jit_options, logged};
use crate::abi::{optional, slice};
use crate::code::{Linker, LoadError, Program};
use crate::prelude::*;
use crate::settings::settings;
use std::ffi::CStr;

pub unsafe fn cuLinkCreate_v2(
    count: u32,
    options: *mut CUjit_option,
    values: *mut *mut c_void,
    out: &mut CUlinkState,
) -> Result {
    current::context()?;
    let options = unsafe { jit_options(count, options, values) }?;
    *out = Linker { handle: unique(), options, texts: Mutex::default(), images: Mutex::default() }.register().handle;
    Ok(())
}
pub use cuLinkCreate_v2 as cuLinkCreate;

fn read(kind: CUjitInputType, bytes: &[u8]) -> std::result::Result<Vec<String>, LoadError> {
    let architecture = settings().architecture;
    let texts = match kind {
        CU_JIT_INPUT_PTX | CU_JIT_INPUT_FATBINARY | CU_JIT_INPUT_CUBIN => image::ptx(bytes, architecture)?,
        CU_JIT_INPUT_OBJECT => image::modules_in_host_file(bytes, architecture)?.concat(),
        // Programs add the device runtime's library whether they use it or not. What needs it fails by name.
        CU_JIT_INPUT_LIBRARY => match image::modules_in_host_file(bytes, architecture) {
            Err(image::Error::NoPtx) => Vec::new(),
            modules => modules?.concat(),
        },
        CU_JIT_INPUT_NVVM => {
            return Err(LoadError { code: NotSupported, message: "NVVM input cannot be linked".into() });
        }
        _ => return Err(InvalidValue.into()),
    };
    // A syntax error belongs to the call that adds it.
    Program::link(texts.clone()).map(|_| texts)
}

unsafe fn add(linker: &Linker, kind: CUjitInputType, bytes: &[u8], mut options: Vec<(CUjit_option, usize)>) -> Result {
    options.extend(&linker.options);
    unsafe { logged(&options, || read(kind, bytes)) }.map(|texts| linker.texts.lock().extend(texts))
}

pub unsafe fn cuLinkAddData_v2(
    linker: Arc<Linker>,
    kind: CUjitInputType,
    data: *mut c_void,
    size: usize,
    _name: *const c_char,
    count: u32,
    options: *mut CUjit_option,
    values: *mut *mut c_void,
) -> Result {
    valid(size > 0)?;
    unsafe { add(&linker, kind, slice(data.cast(), size)?, jit_options(count, options, values)?) }
}
pub use cuLinkAddData_v2 as cuLinkAddData;

pub unsafe fn cuLinkAddFile_v2(
    linker: Arc<Linker>,
    kind: CUjitInputType,
    path: &CStr,
    count: u32,
    options: *mut CUjit_option,
    values: *mut *mut c_void,
) -> Result {
    unsafe { add(&linker, kind, &Program::read_file(path)?, jit_options(count, options, values)?) }
}
pub use cuLinkAddFile_v2 as cuLinkAddFile;

pub unsafe fn cuLinkComplete(linker: Arc<Linker>, out: &mut *mut c_void, size: Option<&mut usize>) -> Result {
    let texts = linker.texts.lock().clone();
    let mut image = image::linked_image(&texts);
    // One text was checked when it was added.
    unsafe { logged(&linker.options, || if texts.len() > 1 { Program::link(texts).map(drop) } else { Ok(()) }) }?;
    *out = image.as_mut_ptr().cast();
    optional(size, image.len());
    linker.images.lock().push(image);
    Ok(())
}

pub fn cuLinkDestroy(linker: CUlinkState) -> Result {
    Linker::unregister(linker).map(drop)
}
