//! A compiled kernel, and how a CUDA launch becomes a dispatch of it.

use crate::abi::texture::Format;
use crate::passes::Mapping;

/// One CUDA launch. The caller has checked it against the device's and the kernel's limits.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: u32,
    /// The kernel's parameters, packed as its [`Signature`](crate::Signature) says.
    pub parameters: &'a [u8],
    /// The context's stack limit for each thread, which bounds recursion and `alloca`.
    pub stack_bytes: u32,
    /// Whether an address is the start of an allocation of at most [`LARGEST_BUFFER`] bytes, and no pointer into
    /// another allocation is likely to be moved there.
    pub is_buffer: fn(u64) -> bool,
    /// The format of the texture or surface object with this handle, if there is one and the variant may depend on it.
    pub texture_format: fn(u64) -> Option<Format>,
}

/// Offsets into a buffer leave room in an `i32` for an immediate, and for the rest of a row.
pub const LARGEST_BUFFER: usize = 2040 << 20;

impl Default for Launch<'_> {
    /// One thread, with no parameters and CUDA's usual stack limit.
    fn default() -> Self {
        Self {
            grid: [1; 3],
            block: [1; 3],
            dynamic_shared_bytes: 0,
            parameters: &[],
            stack_bytes: 1024,
            is_buffer: |_| false,
            texture_format: |_| None,
        }
    }
}

impl Launch<'_> {
    fn parameter(&self, offset: u32, size: u8) -> u64 {
        let mut bytes = [0; 8];
        bytes[..size.into()].copy_from_slice(&self.parameters[offset as usize..][..size.into()]);
        u64::from_le_bytes(bytes)
    }

    /// As many as still leave every processor several groups.
    fn blocks_per_group(&self) -> u32 {
        (self.grid.iter().map(|&size| u64::from(size)).product::<u64>() / 128).clamp(1, 32) as u32
    }

    pub(crate) fn passes_texture(&self, offset: u32) -> Option<Format> {
        (self.texture_format)(self.parameter(offset, 8))
    }

    pub(crate) fn passes_buffer(&self, offset: u32) -> bool {
        (self.is_buffer)(self.parameter(offset, 8))
    }
}

/// How much a variant may assume about the launches it will serve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Specialisation {
    /// The block shape, and that the grid is not huge.
    Tuned,
    /// Nothing. For when there are enough tuned variants, or one failed to build.
    General,
}

/// Memory that the runtime provides and a kernel reaches through a hidden argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Buffer {
    /// The module's variables, laid out as [`Data`](crate::Data) says.
    Variables,
    /// A copy of [`Launch::parameters`], 16-byte aligned, that stays until the kernel ends.
    Parameters,
    /// The context's [service block](crate::abi::services).
    Services,
    /// The context's [heap](crate::abi::heap) for device-side `malloc`.
    Heap,
    /// [`SCRATCH_BYTES`](crate::abi::SCRATCH_BYTES) of device memory, zeroed before each launch and private to it.
    Scratch,
}

/// Where one argument of the SPIR-V entry point comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub enum Argument {
    /// Bytes of the packed parameters.
    Parameter {
        offset: u32,
        size: u8,
    },
    /// The parameter at this offset, which [is a buffer](Launch::is_buffer), as a pointer.
    Pointer(u32),
    /// The address of a buffer, as a 64-bit integer.
    Buffer(Buffer),
    /// The block's shared memory.
    Shared,
    /// Zero, which the back end cannot see through.
    Zero,
    DynamicSharedBytes,
    /// How many blocks, next to each other along x, one work-group runs.
    BlocksPerGroup,
    GridSize(u8),
    BlockSize(u8),
}

/// What to pass for one argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentValue {
    /// The first `size` little-endian bytes of `bits`, by value.
    Scalar { bits: u64, size: u8 },
    /// This many bytes of work-group memory.
    Workgroup(u32),
}

/// The shape of a Level Zero launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dispatch {
    pub group_size: [u32; 3],
    pub group_count: [u32; 3],
}

/// One kernel, compiled for some of its launches.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Variant {
    /// Equal inputs give equal words, so this can key a cache of native code.
    pub spirv: Vec<u32>,
    /// The entry point's name.
    pub entry: String,
    /// The arguments of the entry point, in order.
    pub arguments: Vec<Argument>,
    /// The sub-group size that the code requires. A build that ends up with another must not be run.
    pub sub_group_size: Option<u32>,
    /// Whether the code has f64 arithmetic, which some devices emulate only on request.
    pub uses_f64: bool,
    /// Whether it must be built in the target's [flush mode](crate::Target::flush_mode).
    pub flushes_subnormals: bool,
    pub(crate) mapping: Mapping,
    /// The parameters that addresses come from, by offset, and whether each must be a buffer.
    pub(crate) pointers: Vec<(u32, bool)>,
    /// The parameters that must be textures of a format, by offset.
    pub(crate) textures: Vec<(u32, Format)>,
    /// Where dynamic shared memory starts.
    pub(crate) shared_bytes: u32,
    /// The stack limit that the code was built for, if it has a stack.
    pub(crate) stack_bytes: Option<u32>,
}

impl Variant {
    /// Whether this variant is one for `launch`. Allocates nothing.
    pub fn accepts(&self, launch: &Launch) -> bool {
        self.mapping.accepts(launch)
            && self.stack_bytes.is_none_or(|bytes| bytes == launch.stack_bytes)
            && self.suits_pointers(launch)
            && self.textures.iter().all(|&(offset, format)| launch.passes_texture(offset) == Some(format))
    }

    /// A launch that passes nothing but buffers waits for the variant that makes the most of that.
    fn suits_pointers(&self, launch: &Launch) -> bool {
        let passes_buffers =
            |assumed| self.pointers.iter().filter(|it| it.1 == assumed).all(|it| launch.passes_buffer(it.0));
        passes_buffers(true) && (self.pointers.iter().all(|it| it.1) || !passes_buffers(false))
    }

    /// Such arguments can be bound as surfaces, since they lead into small allocations.
    pub fn has_pointer_arguments(&self) -> bool {
        self.arguments.iter().any(|argument| matches!(argument, Argument::Pointer(_)))
    }

    pub fn dispatch(&self, launch: &Launch) -> Dispatch {
        let mut group_count = launch.grid;
        if self.arguments.contains(&Argument::BlocksPerGroup) {
            group_count[0] = group_count[0].div_ceil(launch.blocks_per_group());
        }
        Dispatch { group_size: self.mapping.group_size(launch.block), group_count }
    }

    pub fn needs(&self, buffer: Buffer) -> bool {
        self.arguments.contains(&Argument::Buffer(buffer))
    }

    /// The value of each of [`Variant::arguments`]. `address` is asked only for the buffers that the variant needs.
    pub fn argument_values<'a>(
        &'a self,
        launch: &'a Launch,
        address: impl Fn(Buffer) -> u64 + 'a,
    ) -> impl Iterator<Item = ArgumentValue> + 'a {
        let word = |value: u32| ArgumentValue::Scalar { bits: value.into(), size: 4 };
        self.arguments.iter().map(move |&argument| match argument {
            Argument::Parameter { offset, size } => {
                ArgumentValue::Scalar { bits: launch.parameter(offset, size), size }
            }
            Argument::Pointer(offset) => ArgumentValue::Scalar { bits: launch.parameter(offset, 8), size: 8 },
            Argument::Buffer(buffer) => ArgumentValue::Scalar { bits: address(buffer), size: 8 },
            // No device takes an empty allocation.
            Argument::Shared => ArgumentValue::Workgroup((self.shared_bytes + launch.dynamic_shared_bytes).max(16)),
            Argument::Zero => word(0),
            Argument::BlocksPerGroup => word(launch.blocks_per_group()),
            Argument::DynamicSharedBytes => word(launch.dynamic_shared_bytes),
            Argument::GridSize(axis) => word(launch.grid[usize::from(axis)]),
            Argument::BlockSize(axis) => word(launch.block[usize::from(axis)]),
        })
    }
}
