//! Loaded PTX.

use crate::error::{Result, invalid};
use crate::ir;
use crate::passes::{self, Mapping};
use crate::program::{Program, SymbolId};
use crate::syntax::{self, Name};
use crate::{Data, ErrorKind, Launch, Specialisation, Target, Variant, emit, limits, lower};
use rustc_hash::FxHashMap;
use std::sync::OnceLock;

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
    /// Where a launch packs the objects of the module's [references](Data::references), after the parameters.
    pub references: std::ops::Range<u32>,
    /// From `.maxntid` or `.reqntid`.
    pub max_threads: Option<u32>,
    /// From `.reqntid`.
    pub required_block: Option<[u32; 3]>,
    /// The number in the `.target` of the kernel's source, such as 80.
    pub architecture: u32,
}

/// What a kernel uses, with all that it calls.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Resources {
    pub static_shared_bytes: u32,
    pub local_bytes: u32,
    pub const_bytes: u32,
    /// An estimate for each thread, within what a block of the kernel's largest size allows.
    pub registers: u32,
    /// For a kernel without loops, about the most operations that a thread executes.
    pub steps: Option<u32>,
}

/// Loading checks the syntax, names and operand counts of everything, and the operands' types in kernels of up to this
/// many instructions in all. In a larger module those wait until the kernel is used.
const EAGERLY_CHECKED_INSTRUCTIONS: usize = 4096;

const REGISTERS_PER_BLOCK: u32 = 65536;

/// One or more PTX texts, checked and linked.
pub struct Module {
    program: Program,
    data: Data,
    signatures: Vec<Signature>,
    kernels: Vec<(SymbolId, OnceLock<Result<Resources>>)>,
    by_name: FxHashMap<String, usize>,
}

impl Module {
    pub fn parse(text: String) -> Result<Self> {
        Self::link(vec![text])
    }

    /// Joins separately compiled texts. A symbol that nobody defines fails only the kernels that use it.
    pub fn link(texts: Vec<String>) -> Result<Self> {
        let program = Program::link(texts.into_iter().map(syntax::parse).collect::<Result<_>>()?)?;
        let is_kernel = |id| program.function(id).filter(|function| function.is_kernel && function.is_defined);
        let kernels: Vec<_> = program.definitions().filter_map(|(id, _)| Some((id, is_kernel(id)?))).collect();
        let data = Data::new(&program)?;
        let signatures: Vec<_> = kernels
            .iter()
            .map(|&(id, function)| Signature::new(&program, &data, id, function))
            .collect::<Result<_>>()?;
        let mut instructions = 0;
        let eager = kernels.iter().take_while(|(_, function)| {
            instructions += function.instructions.len() + 16;
            instructions <= EAGERLY_CHECKED_INSTRUCTIONS
        });
        let eager = eager.count();
        let module = Self {
            data,
            by_name: signatures
                .iter()
                .enumerate()
                .rev()
                .map(|(index, signature)| (signature.name.clone(), index))
                .collect(),
            kernels: kernels.into_iter().map(|(id, _)| (id, OnceLock::new())).collect(),
            signatures,
            program,
        };
        let is_malformed = |error: &crate::Error| error.kind == ErrorKind::Invalid;
        (0..eager).find_map(|kernel| module.resources(kernel).err().filter(is_malformed)).map_or(Ok(module), Err)
    }

    /// The other methods take an index into this list.
    pub fn kernels(&self) -> &[Signature] {
        &self.signatures
    }

    pub fn find_kernel(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    pub fn data(&self) -> &Data {
        &self.data
    }

    /// Fails for a kernel that can never run.
    pub fn resources(&self, kernel: usize) -> Result<Resources> {
        let (id, resources) = &self.kernels[kernel];
        let measure = || {
            let function = self.lower(kernel, &Target::XE2, Launch::default().stack_bytes)?;
            let declared = self.program.function(*id);
            let declared_local = declared
                .iter()
                .flat_map(|function| &function.variables)
                .filter(|variable| variable.space == syntax::Space::Local);
            let room = REGISTERS_PER_BLOCK / self.signatures[kernel].max_threads.unwrap_or(1024).next_multiple_of(32);
            let registers = declared.map_or(0, |function| {
                (function.register_count / 4 + 8).min(function.max_registers.unwrap_or(u32::MAX))
            });
            let cfg = ir::Cfg::new(&function);
            let loops = cfg.order.iter().any(|&block| cfg.is_loop_header(block));
            Ok(Resources {
                static_shared_bytes: function.shared_bytes as u32,
                local_bytes: declared_local.map(|variable| variable.size).sum::<u64>().min(limits::LOCAL_BYTES) as u32,
                const_bytes: self.data.const_bytes as u32,
                registers: registers.min(room).min(64),
                steps: (!loops).then_some(function.values.len() as u32),
            })
        };
        resources.get_or_init(|| self.naming(kernel, measure)).clone()
    }

    /// Compiles a variant that accepts `launch`.
    pub fn compile(
        &self,
        kernel: usize,
        target: &Target,
        launch: &Launch,
        specialisation: Specialisation,
    ) -> Result<Variant> {
        self.naming(kernel, || {
            let (function, mapping) = self.optimise(kernel, target, launch, specialisation)?;
            let entry = entry_name(&self.signatures[kernel].name);
            let emit::Emitted { spirv, arguments, uses_f64 } = emit::emit(&function, target, &mapping, &entry)?;
            let (shared_bytes, stack_bytes) =
                (function.dynamic_shared_offset() as u32, function.has_stack.then_some(launch.stack_bytes));
            Ok(Variant {
                spirv,
                entry,
                arguments,
                sub_group_size: mapping.sub_group_size,
                uses_f64,
                flushes_subnormals: function.flushes_subnormals,
                mapping,
                pointers: function.pointers,
                textures: function.textures,
                shared_bytes,
                stack_bytes,
            })
        })
    }

    /// The IR from which [`Module::compile`] would emit SPIR-V, as text.
    pub fn print_ir(
        &self,
        kernel: usize,
        target: &Target,
        launch: &Launch,
        specialisation: Specialisation,
    ) -> Result<String> {
        let (function, mapping) = self.naming(kernel, || self.optimise(kernel, target, launch, specialisation))?;
        Ok(format!("; {}\n; {mapping:?}\n{function}", self.signatures[kernel].name))
    }

    fn naming<T>(&self, kernel: usize, work: impl FnOnce() -> Result<T>) -> Result<T> {
        work().map_err(|error| error.in_kernel(&self.signatures[kernel].name))
    }

    fn lower(&self, kernel: usize, target: &Target, stack_bytes: u32) -> Result<ir::Function> {
        let (program, data, signature) = (&self.program, &self.data, &self.signatures[kernel]);
        lower::lower(lower::Request { program, data, kernel: self.kernels[kernel].0, signature, target, stack_bytes })
    }

    fn optimise(
        &self,
        kernel: usize,
        target: &Target,
        launch: &Launch,
        specialisation: Specialisation,
    ) -> Result<(ir::Function, Mapping)> {
        let mut function = self.lower(kernel, target, launch.stack_bytes)?;
        passes::prepare(&mut function, &self.signatures[kernel], target)?;
        let mapping = passes::specialise(&mut function, target, launch, specialisation == Specialisation::Tuned)?;
        Ok((function, mapping))
    }
}

/// Back ends give meaning to some names, such as those of OpenCL's functions and mangled ones.
fn entry_name(kernel: &str) -> String {
    let plain = kernel.chars().take(200).map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' });
    "cuda_".chars().chain(plain).collect()
}

impl Signature {
    fn new(program: &Program, data: &Data, id: SymbolId, function: &syntax::Function) -> Result<Self> {
        let (unit, symbol) = (&program.units[id.unit as usize], program.symbol(id));
        let refuse = |error: crate::Error| error.at(&unit.text, symbol.at).in_kernel(&symbol.name);
        let (mut parameters, mut end) = (Vec::new(), 0u64);
        for name in &function.parameters {
            let Name::Variable(index) = *name else {
                return Err(refuse(invalid!("a kernel's parameters must be in `.param`")));
            };
            let variable = &function.variables[index as usize];
            let offset = end.next_multiple_of(variable.alignment);
            end = offset + variable.size;
            if end > limits::PARAMETER_BYTES {
                return Err(refuse(invalid!("the parameters take more than {} bytes", limits::PARAMETER_BYTES)));
            }
            parameters.push(Parameter { offset: offset as u32, size: variable.size as u32 });
        }
        let threads = |block: [u32; 3]| block.into_iter().fold(1, u32::saturating_mul).min(1024);
        let references = end.next_multiple_of(if data.references.is_empty() { 1 } else { 8 }) as u32;
        Ok(Self {
            name: symbol.name.clone(),
            parameters,
            parameter_bytes: end as u32,
            references: references..references + 8 * data.references.len() as u32,
            max_threads: function.required_block.or(function.max_block).map(threads),
            required_block: function.required_block,
            architecture: unit.architecture,
        })
    }
}
