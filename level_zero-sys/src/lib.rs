//! Level Zero bindings. The library is opened at run time, so building needs no SDK.
#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]

mod generated {
    mod functions;
    pub mod types;
}

pub use core::ffi::{c_char, c_void};
pub use generated::types::*;

/// Ours. A driver that lists it takes the build option [`STEP_BOUND_OPTION`].
pub const STEP_BOUND_EXTENSION: &str = "ZLUDA_step_bound";
/// Followed by a number: each work-item ends after about that many operations, and waits for nothing outside its group.
pub const STEP_BOUND_OPTION: &str = "-zluda-step-bound=";

macro_rules! declare_api {
    ($($table:ident { $(fn $name:ident($($parameter:ident: $type:ty),*) $place:tt;)* })*) => {
        /// The functions of a loader, or of a driver that is opened directly.
        pub struct Api {
            $($(pub $name: unsafe extern "C" fn($($type),*) -> ze_result_t,)*)*
            /// False for a loader from before 1.6, however new its drivers are.
            pub has_list_synchronisation: bool,
        }

        impl Api {
            /// Opens a library for good. Functions that it lacks answer `ZE_RESULT_ERROR_UNSUPPORTED_FEATURE`.
            ///
            /// # Safety
            /// The library implements Level Zero.
            pub unsafe fn open(path: &std::ffi::OsStr) -> Result<Self, libloading::Error> {
                // SAFETY: the caller vouches for the library's initialisers.
                let library = std::mem::ManuallyDrop::new(unsafe { libloading::Library::new(path) }?);
                // SAFETY: the symbol is not used.
                let has_list_synchronisation = unsafe { library.get::<usize>(b"zeCommandListHostSynchronize") }.is_ok();
                Ok(Self { has_list_synchronisation, $($($name: {
                    unsafe extern "C" fn missing($(_: $type),*) -> ze_result_t {
                        ZE_RESULT_ERROR_UNSUPPORTED_FEATURE
                    }
                    // SAFETY: the signature is the header's, and the library is never closed.
                    unsafe { library.get(stringify!($name).as_bytes()) }.map_or(missing as _, |symbol| *symbol)
                },)*)* })
            }
        }
    };
}
functions!(declare_api);
