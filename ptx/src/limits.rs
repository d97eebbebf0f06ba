//! The largest input that is accepted. Each limit is far above what compilers produce.

/// Bytes in one PTX text.
pub const TEXT_BYTES: usize = 1 << 30;
/// Brackets of any kind inside one another.
pub const NESTING: u32 = 256;
/// Registers that one function declares.
pub const REGISTERS: u32 = 1 << 22;
/// Bytes in one variable, and in all the variables of a module.
pub const VARIABLE_BYTES: u64 = 1 << 36;
/// Bytes from the start of a variable to the end of its initialiser, summed over a text.
pub const INITIALISED_BYTES: u64 = 1 << 30;
/// Bytes of alignment.
pub const ALIGNMENT: u64 = 1 << 16;
/// Bytes of a kernel's parameters, as in CUDA.
pub const PARAMETER_BYTES: u64 = 32764;
/// Bytes of local memory for a thread, as in CUDA.
pub const LOCAL_BYTES: u64 = 512 << 10;
/// Bytes of statically sized shared memory for a kernel. The device's own limit is checked at launch.
pub const SHARED_BYTES: u64 = 1 << 20;
