//! The raw entry points.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use cuda_api::*;
use libloading::Library;

/// Turns a status other than success into an error that names `what` was being done.
pub fn check(status: CUresult, what: &str) -> Result<()> {
    ensure!(status == CUDA_SUCCESS, "{what}: {status:?}");
    Ok(())
}

fn address_in(library: &Library, symbol: &str) -> Option<usize> {
    // SAFETY: the symbol is only read as an address.
    unsafe { library.get::<usize>(symbol.as_bytes()) }.ok().map(|address| *address)
}

macro_rules! declare {
    ($(fn $symbol:ident($($name:ident: $type:ty),*) [$($lookup:tt)*];)*) => {
        /// One loaded library, with a method for each entry point. Calling one that it lacks panics.
        #[allow(non_snake_case)]
        pub struct Api {
            library: Library,
            $($symbol: Option<unsafe extern "C" fn($($type),*) -> CUresult>,)*
        }

        #[allow(non_snake_case, clippy::too_many_arguments)]
        impl Api {
            fn resolve(library: Library) -> Self {
                // The conversion through an address keeps the compiler from instantiating a look-up for each type.
                let address = |name| address_in(&library, name).unwrap_or(0);
                Self {
                    // SAFETY: the table gives each symbol's signature, and a null address becomes `None`.
                    $($symbol: unsafe {
                        std::mem::transmute::<usize, Option<unsafe extern "C" fn($($type),*) -> CUresult>>(
                            address(stringify!($symbol)),
                        )
                    },)*
                    library,
                }
            }

            $(
                /// # Safety
                /// As the CUDA driver API documents for this function.
                #[inline]
                pub unsafe fn $symbol(&self, $($name: $type),*) -> CUresult {
                    let function = self.$symbol.expect(concat!("the library lacks ", stringify!($symbol)));
                    // SAFETY: by this method's contract.
                    unsafe { function($($name),*) }
                }
            )*
        }
    };
}

cuda_api::entry_points!(declare);

impl Api {
    /// Loads the library for the rest of the process's life. It does not call `cuInit`.
    pub fn open(path: &Path) -> Result<&'static Self> {
        // SAFETY: a CUDA driver's initialisers have no preconditions.
        let library = unsafe { Library::new(path) }.with_context(|| format!("cannot load {}", path.display()))?;
        Ok(Box::leak(Box::new(Self::resolve(library))))
    }

    pub fn address(&self, symbol: &str) -> Option<usize> {
        address_in(&self.library, symbol)
    }

    pub fn library(&self) -> &Library {
        &self.library
    }
}
