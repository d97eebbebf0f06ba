//! One exported function for each entry point. It calls the hook of its name if there is one, and else only forwards.
#![allow(non_snake_case, clippy::too_many_arguments)]

use cuda_api::*;

use crate::argument::*;
use crate::call::Call;

macro_rules! export {
    ($(fn $symbol:ident($($parameter:ident: $type:ty),*) [$name:literal, $version:literal, $per_thread:literal, $twin:ident];)*) => {
        #[allow(non_camel_case_types)]
        enum Index {
            $($symbol),*
        }

        #[allow(dead_code)]
        mod plain {
            use super::*;
            $(pub fn $symbol(call: &Call, $(_: $type),*) -> CUresult {
                call.forward()
            })*
        }

        $(#[unsafe(no_mangle)]
        #[allow(unused_imports, unused_unsafe)]
        unsafe extern "system" fn $symbol($($parameter: $type),*) -> CUresult {
            use plain::$twin;
            let arguments = [$(Argument {
                name: stringify!($parameter),
                place: (&raw const $parameter).cast(),
                style: (&&&&Probe::<$type>::NEW).style(stringify!($type)),
            }),*];
            // SAFETY: the address is that of the driver's function of this name, and the arguments are the caller's.
            let real = |address| unsafe {
                std::mem::transmute::<usize, unsafe extern "system" fn($($type),*) -> CUresult>(address)($($parameter),*)
            };
            Call::enter(Index::$symbol as usize, &arguments, &real, &|call| {
                // What `hooks` has shadows the plain function.
                use crate::hooks::*;
                // SAFETY: the application follows CUDA's rules for the pointers that it passes.
                unsafe { $twin(call, $($parameter),*) }
            })
        })*

        /// The function at an index of [`ENTRY_POINTS`].
        pub fn address_of(index: usize) -> *mut c_void {
            const ADDRESSES: &[*mut c_void] = &[$($symbol as _),*];
            ADDRESSES[index]
        }
    };
}
entry_points!(export);
