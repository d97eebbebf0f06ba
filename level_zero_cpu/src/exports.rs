//! The exported functions, and the dispatch tables through which the loader finds them.

use level_zero_sys::*;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

mod implementation {
    pub use crate::{command_list::*, device::*, event::*, kernel::*, memory::*, module::*, sharing::*};
}

/// For tests: `ZLUDA_CPU_INJECT=FUNCTION:N:CODE` makes that function return the hexadecimal code from its N-th call.
struct Injection {
    function: String,
    first_call: u64,
    code: ze_result_t,
    calls: AtomicU64,
}

static INJECTION: LazyLock<Option<Injection>> = LazyLock::new(|| {
    let setting = std::env::var("ZLUDA_CPU_INJECT").ok()?;
    let [function, first_call, code] = setting.split(':').collect::<Vec<_>>()[..] else { return None };
    let code = ze_result_t(u32::from_str_radix(code, 16).ok()?);
    Some(Injection { function: function.into(), first_call: first_call.parse().ok()?, code, calls: AtomicU64::new(1) })
});

fn enter(function: &str, body: impl FnOnce() -> crate::Result) -> ze_result_t {
    if let Some(injection) = &*INJECTION
        && injection.function == function
        && injection.calls.fetch_add(1, Ordering::Relaxed) >= injection.first_call
    {
        return injection.code;
    }
    let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(body));
    result.unwrap_or(Err(ZE_RESULT_ERROR_UNKNOWN)).err().unwrap_or(ZE_RESULT_SUCCESS)
}

macro_rules! export {
    ($($table:ident { $(fn $name:ident($($parameter:ident: $type:ty),*) [$slot:literal, $since:literal];)* })*) => {
        /// The tables point to these rather than to the exports, whose names may bind to the loader's functions.
        mod private {
            use super::*;
            $($(pub unsafe extern "C" fn $name($($parameter: $type),*) -> ze_result_t {
                enter(stringify!($name), || unsafe { implementation::$name($($parameter),*) })
            })*)*
        }

        $($(#[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> ze_result_t {
            unsafe { private::$name($($parameter),*) }
        })*

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $table(version: ze_api_version_t, table: *mut *const ()) -> ze_result_t {
            for (slot, since, function) in [$(($slot, $since, private::$name as *const ())),*] {
                // An older loader's table has no slot for newer functions.
                if version.0 & 0xffff >= since {
                    unsafe { table.add(slot).write(function) };
                }
            }
            ZE_RESULT_SUCCESS
        })*
    };
}
functions!(export);

/// Older loaders refuse a driver that lacks any table, even if it is left empty.
macro_rules! export_empty_tables {
    ($($prefix:ident: $($table:ident)*;)*) => {$($(const _: () = {
        #[unsafe(export_name = concat!(stringify!($prefix), "Get", stringify!($table), "ProcAddrTable"))]
        extern "C" fn empty(_: ze_api_version_t, _: *mut c_void) -> ze_result_t {
            ZE_RESULT_SUCCESS
        }
    };)*)*};
}
export_empty_tables! {
    ze: CommandQueue Fence Image Sampler;
    zet: Device Context CommandList Module Kernel MetricGroup Metric MetricStreamer MetricQueryPool MetricQuery
        TracerExp Debug;
    zes: Driver Device Scheduler PerformanceFactor Power Frequency Engine Standby Firmware Memory FabricPort
        Temperature Psu Fan Led Ras Diagnostics;
}
