//! One exported function for each entry point. It calls the function of its name in `api`, if there is one.
#![allow(non_snake_case, clippy::too_many_arguments)]

use super::argument::FromArgument;
use crate::prelude::*;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs the body of an exported function.
pub(super) fn enter(name: &str, needs_init: bool, body: &mut dyn FnMut() -> Result) -> CUresult {
    let guarded = || {
        let _call = needs_init.then(crate::exit::Call::begin).transpose()?;
        if needs_init {
            crate::driver::devices()?;
            ensure(!current::IN_CALLBACK.get(), NotPermitted)?;
        } else {
            crate::logging::start();
        }
        body()
    };
    let code = Error::code(catch_unwind(AssertUnwindSafe(guarded)).unwrap_or(Err(Unknown)));
    let level =
        if code == CUDA_SUCCESS || code == CUDA_ERROR_NOT_READY { log::Level::Trace } else { log::Level::Debug };
    log::log!(level, "{name}: {code:?}");
    code
}

#[inline(always)]
fn needs_init(name: &str) -> bool {
    !matches!(
        name,
        "cuInit"
            | "cuDriverGetVersion"
            | "cuGetErrorName"
            | "cuGetErrorString"
            | "cuGetExportTable"
            | "cuGetProcAddress"
    )
}

fn not_implemented(symbol: &'static str) -> Result {
    static REPORTED: Mutex<Vec<&str>> = Mutex::new(Vec::new());
    let mut reported = REPORTED.lock();
    if !reported.contains(&symbol) {
        reported.push(symbol);
        log::warn!("{symbol} is not implemented");
    }
    Err(NotSupported)
}

/// Tells the dump recorder whether a function is more than a stand-in.
#[unsafe(no_mangle)]
unsafe extern "system" fn zludaImplements(symbol: *const c_char) -> bool {
    // SAFETY: the name ends in NUL.
    let symbol = unsafe { std::ffi::CStr::from_ptr(symbol) }.to_string_lossy();
    ENTRY_POINTS
        .iter()
        .zip(implementations())
        .any(|(entry, path)| entry.symbol == symbol && !path.contains("::missing::"))
}

macro_rules! export {
    ($(fn $symbol:ident($($parameter:ident: $type:ty),*) [$name:literal, $version:literal, $per_thread:literal, $twin:ident];)*) => {
        #[allow(dead_code)]
        mod missing {
            use super::*;
            $(pub fn $symbol($(_: $type),*) -> Result {
                not_implemented(stringify!($symbol))
            })*
        }

        $(#[unsafe(no_mangle)]
        #[allow(unused_imports, unused_unsafe)]
        unsafe extern "system" fn $symbol($($parameter: $type),*) -> CUresult {
            use missing::$twin;
            current::PER_THREAD_CALL.set($per_thread);
            enter(stringify!($symbol), needs_init($name), &mut || {
                // What `api` has shadows the stand-in.
                use crate::api::*;
                // SAFETY: the application follows CUDA's rules for the pointers that it passes.
                unsafe { $twin($(FromArgument::convert($parameter)?),*) }
            })
        })*

        /// For each of [`ENTRY_POINTS`], the path of the function that serves it.
        #[allow(unused_imports)]
        pub fn implementations() -> Vec<&'static str> {
            vec![$({
                use missing::$twin;
                {
                    use crate::api::*;
                    std::any::type_name_of_val(&$twin)
                }
            }),*]
        }

        /// The function at an index of [`ENTRY_POINTS`].
        pub fn address_of(index: usize) -> *mut c_void {
            const ADDRESSES: &[*mut c_void] = &[$($symbol as _),*];
            ADDRESSES[index]
        }
    };
}
entry_points!(export);
