//! The PTX that the program loads, and the handles that lead to it.

use std::collections::HashMap;
use std::io::Write;
use std::sync::Arc;

use cuda_api::*;

use crate::recorder::Recorder;
use crate::summary::{IMPLEMENTS, Section};

pub type Texts = Result<Vec<String>, image::Error>;

/// One module's PTX, as our compiler understands it.
pub struct Code {
    pub stored: dump_format::Module,
    pub module: ptx::Module,
    pub prints: bool,
    pub samples_textures: bool,
}

/// Where the driver finds a kernel's variables.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Owner {
    Module(CUmodule),
    Library(CUlibrary),
}

#[derive(Clone)]
pub struct Kernel {
    pub name: Arc<str>,
    pub owner: Owner,
}

#[derive(Default)]
pub struct Registry {
    /// `None` for code that we could not read.
    pub owners: HashMap<Owner, Option<Arc<Code>>>,
    /// By `CUfunction` or `CUkernel`, since a launch takes either.
    pub kernels: HashMap<usize, Kernel>,
    pub links: HashMap<CUlinkState, Vec<String>>,
    /// The images that the driver's linker made, with the PTX that went into each.
    pub linked: Vec<(Vec<u8>, Vec<String>)>,
}

/// The compute capability whose PTX our driver takes from a fatbin.
pub fn architecture(recorder: &Recorder) -> u32 {
    let device = cuda_client::Context { api: recorder.api, device: 0, handle: CUcontext::default() };
    let part = |attribute| device.attribute(attribute).ok();
    let reported = || {
        recorder.api.address(IMPLEMENTS)?;
        let major = part(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
        Some((major * 10 + part(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?) as u32)
    };
    reported().unwrap_or(80)
}

impl Code {
    /// Writes the PTX to the dump, with our compiler's complaints beside it.
    pub fn record(recorder: &Recorder, texts: Texts) -> Option<Arc<Self>> {
        let complain = |line| recorder.attempt(|| recorder.summary.lock().add(Section::Code, line));
        let texts = texts.inspect_err(|error| _ = complain(error.to_string())).ok()?;
        let stored = recorder.write(|writer| writer.add_module(&texts))?;
        recorder.attempt(|| recorder.log.remark(&format!("wrote {}", stored.ptx_file(1))));
        let mentions = |words: &[&str]| texts.iter().any(|text| words.iter().any(|word| text.contains(word)));
        let (prints, samples_textures) =
            (mentions(&["vprintf"]), mentions(&["tex.", "tld4.", "txq.", "suld.", "sust."]));

        let (module, errors) = compile(texts);
        if !errors.is_empty() {
            recorder.write(|writer| writer.file(&stored.errors_file())?.write_all(errors.as_bytes()));
        }
        if module.is_none() {
            complain(format!("{}: {}", stored.ptx_file(1), errors.trim_end()));
        }
        Some(Arc::new(Self { stored, module: module?, prints, samples_textures }))
    }
}

/// The compiler gets a thread of ours, since the caller's may have a small stack.
fn compile(texts: Vec<String>) -> (Option<ptx::Module>, String) {
    let work = || match ptx::Module::link(texts) {
        Ok(module) => {
            let errors = (0..module.kernels().len()).filter_map(|kernel| module.resources(kernel).err());
            let errors = errors.map(|error| format!("{error}\n")).collect();
            (Some(module), errors)
        }
        Err(error) => (None, format!("{error}\n")),
    };
    let thread = std::thread::Builder::new().stack_size(64 << 20).spawn(work);
    thread.ok().and_then(|thread| thread.join().ok()).unwrap_or((None, "internal compiler error\n".into()))
}
