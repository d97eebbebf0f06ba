//! What every implementation of the CUDA driver API shares: its types, its entry points, the private tables that
//! NVIDIA's runtime asks for, and the formats in which code arrives.

pub mod export_tables;
pub mod image;
mod lookup;
mod parameters;

#[allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]
mod generated {
    mod entry_points;
    pub mod types;
}

pub use core::ffi::{c_char, c_void};
pub use generated::types::*;
pub use lookup::{ENTRY_POINTS, EntryPoint, find_entry_point};
pub use parameters::pack_parameters;

pub const CU_STREAM_LEGACY: CUstream = CUstream(1);
pub const CU_STREAM_PER_THREAD: CUstream = CUstream(2);
pub const CU_DEVICE_CPU: CUdevice = -1;
pub const CU_DEVICE_INVALID: CUdevice = -2;
