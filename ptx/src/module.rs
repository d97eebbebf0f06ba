//! Loaded PTX.

use crate::{Error, ErrorKind, Launch, Specialisation, Target, Variant};

/// Where one parameter lies in the packed parameters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub offset: u32,
    pub size: u32,
}

/// What a kernel's declaration says.
#[derive(Clone, Debug)]
pub struct Signature {
    pub name: String,
    pub parameters: Vec<Parameter>,
    /// The end of the last parameter.
    pub parameter_bytes: u32,
    /// From `.maxntid` or `.reqntid`.
    pub max_threads: Option<u32>,
    /// From `.reqntid`.
    pub required_block: Option<[u32; 3]>,
    /// The number in the `.target` of the kernel's source, such as 80.
    pub architecture: u32,
}

/// What a kernel uses, with all that it calls.
#[derive(Clone, Copy, Debug, Default)]
pub struct Resources {
    pub static_shared_bytes: u32,
    pub local_bytes: u32,
    pub const_bytes: u32,
    /// An estimate for each thread, within what a block of the kernel's largest size allows.
    pub registers: u32,
}

/// A `.global` or `.const` variable.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub offset: u64,
    pub size: u64,
    pub managed: bool,
}

/// The one allocation that holds a module's variables.
#[derive(Debug, Default)]
pub struct Data {
    /// Zero when the module has no variables.
    pub size: u64,
    pub alignment: u64,
    pub variables: Vec<Variable>,
}

impl Data {
    pub fn find(&self, name: &str) -> Option<&Variable> {
        self.variables.iter().find(|variable| variable.name == name)
    }

    /// What to copy to the start of a zeroed allocation at `address`. It may be shorter than the allocation.
    pub fn image(&self, address: u64) -> Vec<u8> {
        let _ = address;
        Vec::new()
    }
}

/// One or more PTX texts, checked and linked.
pub struct Module {
    kernels: Vec<Signature>,
    data: Data,
}

impl Module {
    pub fn parse(text: String) -> Result<Self, Error> {
        Self::link(vec![text])
    }

    /// Joins separately compiled texts. A symbol that nobody defines fails only the kernels that use it.
    pub fn link(texts: Vec<String>) -> Result<Self, Error> {
        let _ = texts;
        Err(unfinished())
    }

    /// The other methods take an index into this list.
    pub fn kernels(&self) -> &[Signature] {
        &self.kernels
    }

    pub fn find_kernel(&self, name: &str) -> Option<usize> {
        self.kernels.iter().position(|kernel| kernel.name == name)
    }

    pub fn data(&self) -> &Data {
        &self.data
    }

    /// Fails for a kernel that can never run.
    pub fn resources(&self, kernel: usize) -> Result<Resources, Error> {
        let _ = kernel;
        Err(unfinished())
    }

    /// Compiles a variant that accepts `launch`.
    pub fn compile(&self, _: usize, _: &Target, _: &Launch, _: Specialisation) -> Result<Variant, Error> {
        Err(unfinished())
    }

    /// The IR from which [`Module::compile`] would emit SPIR-V, as text.
    pub fn print_ir(&self, _: usize, _: &Target, _: &Launch, _: Specialisation) -> Result<String, Error> {
        Err(unfinished())
    }
}

fn unfinished() -> Error {
    Error { kind: ErrorKind::Internal, message: "the compiler is not written yet".into(), kernel: None, location: None }
}
